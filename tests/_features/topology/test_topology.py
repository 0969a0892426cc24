import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from builders import built, plan, refusal
from slurmwright._base.faults import Refusal
from slurmwright._features.topology.draft import draft_topology

TREE = {
    "leaf1": {"Nodes": "rack1"},
    "leaf2": {"nodes": ["n2"], "LinkSpeed": 200},
    "spine": {"Switches": "leaf[1-2]"},
}
RACK = {"groups": {"rack1": ["n1"]}}


def test_the_file_goes_live_with_slurm_conf_and_is_rehearsed():
    made = plan("cluster", built(), slurm_topology=TREE, **RACK)
    assert made["site_files"][0]["content"].splitlines()[2:] == [
        "SwitchName=leaf1 Nodes=n1",
        "SwitchName=leaf2 Nodes=n2 LinkSpeed=200",
        "SwitchName=spine Switches=leaf1,leaf2",
    ]
    assert made["change"]["lines"][:2] == ["Set TopologyPlugin to topology/tree.", "Write topology.conf."]
    assert "SwitchName=spine" in str(made["change"]["rehearsal"])
    assert (
        plan("cluster", built(slurm_topology=TREE, **RACK), slurm_topology=TREE, **RACK)["change"]["lines"]
        == []
    )


def test_a_node_that_is_removed_leaves_the_file_with_its_empty_switch():
    made = plan(
        "cluster", built(slurm_topology=TREE, **RACK), run=("remove_node", "n2"), slurm_topology=TREE, **RACK
    )
    assert made["site_files"][0]["content"].splitlines()[2:] == [
        "SwitchName=leaf1 Nodes=n1",
        "SwitchName=spine Switches=leaf1",
    ]


@pytest.mark.parametrize(
    ("topology", "words"),
    [
        ({"a": {"Nodes": "n1"}}, "slurm_topology (n2): it is on no switch"),
        ({"a": {"Nodes": "n[1-3]"}}, "n3 is neither a host of slurm_compute"),
        ({"a": {"Nodes": "ALL", "Switches": "b"}}, "either Nodes or Switches"),
        ({"a": None}, "either Nodes or Switches"),
        ({"a": ["n1", "n2"]}, "it is not a mapping"),
        ({"a b": {"Nodes": "ALL"}}, "not a switch's name"),
        ({"a": {"Node": "ALL"}}, "did you mean Nodes?"),
        ({"leaf": {"Nodes": "ALL"}, "top": {"Switches": "laef"}}, "there is no switch laef"),
        ({"l": {"Nodes": "ALL"}, "a": {"Switches": "b,l"}, "b": {"Switches": "a"}}, "form a circle: a,b"),
    ],
)
def test_a_topology_that_slurm_cannot_use_is_refused(topology, words):
    assert words in refusal(slurm_topology=topology)


def test_it_has_one_source(tmp_path):
    (tmp_path / "own").write_text("SwitchName=x Nodes=n1\n")
    one = {"slurm_topology": {"a": {"Nodes": "ALL"}}}
    assert "Keep one of the two" in refusal(**one, slurm_files={"topology.conf": str(tmp_path / "own")})
    assert "it is for topology/tree" in refusal(**one, slurm_config={"TopologyPlugin": "topology/block"})


def test_switches_that_nothing_joins_get_a_warning():
    assert (
        "no job can span them"
        in plan(slurm_topology={"a": {"Nodes": "n1"}, "b": {"Nodes": "n2"}})["warnings"]
    )


def listing(cables, describe=str):
    """As ibnetdiscover prints it. `cables` holds each switch's hosts and its switches, in one direction."""
    text = ""
    for number, (switch, ends) in enumerate(cables.items()):
        text += f'switchguid=0x{number}\nSwitch\t36 "S-{switch}"\t\t# "{describe(switch)}" enhanced port 0\n'
        for port, end in enumerate([*ends, *(other for other in cables if switch in cables[other])], 1):
            far = (
                f'"S-{end}"[1]\t\t# "{describe(end)}"'
                if end in cables
                else f'"H-{port}"[1](2c9) \t\t# "{end} mlx5_0"'
            )
            text += f"[{port}]\t{far} lid 6 4xHDR\n"
    return (
        text
        + '\nCa\t1 "H-1"\t\t# "n1 mlx5_0"\n[1](2c9) \t"S-other"[1]\t\t# lid 6 lmc 0 "other" lid 3 4xHDR\n'
    )


def drafted(text, nodes=None):
    return yaml.safe_load(draft_topology(text, nodes).text)["slurm_topology"]


def test_a_fat_tree_with_managed_switches_and_strangers():
    cables = {"l1": ["n1", "N2"], "l2": ["n3", "MT4123 ConnectX6 Mellanox"], "l3": ["files"]}
    cables |= {"s1": ["l1", "l2", "l3", "head"], "s2": ["l1", "l2", "l3"]}
    text, nodes = (
        listing(cables, lambda name: f"MF0;{name}:MQM8700/U1"),
        ["n1.lab", "n2.lab", "n3.lab", "n4.lab"],
    )
    assert drafted(text, nodes) == {
        "l1": {"Nodes": "n1.lab,n2.lab"},
        "l2": {"Nodes": "n3.lab"},
        **{spine: {"Switches": "l[1-2]"} for spine in ("s1", "s2")},
    }
    assert [note.partition(": ")[2] for note in draft_topology(text, nodes).notes] == [
        "files,head",
        "n4.lab",
        "1 adapters",
    ]


def test_two_unmanaged_switches_that_are_cabled_to_each_other_get_a_top():
    text = listing({"aa": ["n1", "bb"], "bb": ["n2"]}, lambda _: "Quantum Mellanox Technologies")
    assert drafted(text) == {
        "s-aa": {"Nodes": "n1"},
        "s-bb": {"Nodes": "n2"},
        "top": {"Switches": "s-aa,s-bb"},
    }


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 99), st.booleans()), min_size=1, max_size=9))
def test_the_draft_of_any_connected_fabric_is_accepted_and_joins_all_nodes(switches):
    cables = {"w0": ["n0"]}
    for number, (first, second, has_node) in enumerate(switches, 1):
        cables[f"w{number}"] = [*{f"w{first % number}", f"w{second % number}"}, *[f"n{number}"] * has_node]
    nodes = [end for ends in cables.values() for end in ends if end.startswith("n")]
    assert plan(nodes=nodes, slurm_topology=drafted(listing(cables)))["warnings"] == ""


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("ibwarn: can't open UMAD port", "holds no switch"),
        (listing({"a": ["n1", "b"], "b": ["n2"]}).rpartition("switchguid")[0], "cut off"),
        (listing({"a": ["other"]}), "No switch in it leads to a compute node. Its hosts are: other"),
    ],
)
def test_a_listing_that_gives_no_topology(text, words):
    with pytest.raises(Refusal, match=words):
        draft_topology(text, ["n1", "n2"])
