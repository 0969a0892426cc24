"""`slurmwright import`. The scenario take_over puts its results to a real slurmctld."""

import json
import re
import time

import pytest

from importkit import SAMPLES, there_and_back, write
from slurmwright._base.faults import Refusal
from slurmwright._base.release import KNOWN
from slurmwright._cli import main
from slurmwright._cluster.parse_conf import read_files
from slurmwright._importer.command import inventory_files
from slurmwright._slurm import gpus
from slurmwright._slurm.hardware import layout_in_slurm

pytestmark = pytest.mark.filterwarnings("ignore:AnsibleCollectionFinder has already been configured")

HEAD = "ClusterName=c\nSlurmctldHost=head\nSlurmUser=slurm\n"
ONE = HEAD + "NodeName=n1\n"


@pytest.fixture
def imported(tmp_path):
    def run(slurm, **others):
        files = {"slurm.conf": slurm} | {f"{name}.conf": text for name, text in others.items()}
        rendered = there_and_back(write(tmp_path / "old", files), tmp_path)
        return read_files(rendered, KNOWN[4]), (tmp_path / "inventory/REPORT.txt").read_text()

    return run


@pytest.mark.parametrize("version", [KNOWN[0], KNOWN[-1]], ids=str)
@pytest.mark.parametrize("name", ["centos7", "split", "stacked"])
def test_each_sample_keeps_its_nodes_and_partitions(tmp_path, name, version):
    found = read_files(there_and_back(SAMPLES / name / "slurm.conf", tmp_path, str(version)), version)
    expected = json.loads((SAMPLES / name / "expected.json").read_text())
    assert {
        node.name: [
            str(layout_in_slurm(node.settings)["CPUs"]),
            node.settings.get("NodeAddr", node.name),
            sorted(filter(None, node.settings.get("Gres", "").split(","))),
        ]
        for node in found.nodes
    } == {name: [own["CPUTot"], own["NodeAddr"], own["Gres"]] for name, own in expected["nodes"].items()}
    assert {p.name: (p.nodes, p.is_default) for p in found.partitions} == {
        name: (set(own["Nodes"]), own["Default"] == "YES") for name, own in expected["partitions"].items()
    }


def test_the_way_a_file_was_saved_makes_no_difference(tmp_path):
    plain = (SAMPLES / "stacked/slurm.conf").read_bytes()
    saved = b"\xef\xbb\xbf# caf\xe9\r\n" + plain.replace(b"\n", b" \t\r\n")
    one, other = (inventory_files(write(tmp_path, {"slurm.conf": text})) for text in (plain, saved))
    assert one == other


def test_no_default_of_ours_gets_in(imported):
    found, report = imported(ONE + "PartitionName=a Nodes=n1\n")
    assert found.settings == {
        **{"ClusterName": "c", "SlurmctldHost": "head", "SlurmUser": "slurm", "AuthType": "auth/munge"},
        **{"StateSaveLocation": "/var/spool", "SlurmdSpoolDir": "/var/spool/slurmd"},
    }
    assert (found.cgroup_settings, found.partitions[0].is_default) == ({}, False)
    assert "- ReturnToService: 1" in report


@pytest.mark.parametrize(
    ("line", "kept", "said"),
    [
        ("CPUs=16 Sockets=2 CoresPerSocket=8 ThreadsPerCore=2", "CPUs=16 Sockets=2", "counts cores"),
        ("CPUs=10 Sockets=2 CoresPerSocket=8", "CPUs=16 Sockets=2", "fits no layout"),
        ("Procs=8 ThreadsPerCore=2", "CPUs=8 Sockets=4 CoresPerSocket=1", "Procs to CPUs"),
        ("CPUs=4 Sockets=2 ThreadsPerCore=2 Procs=2", "CPUs=4", "Procs has no effect"),
        ("Feature=old Features=new", "Features=old", ""),
        ("Gres=gpu:1,fabric:4,MIC:1", "Gres=gpu:1", "Gres=fabric has no effect"),
        ("Boards=2 Sockets=4 RealMemory=64k", "SocketsPerBoard=2 RealMemory=65536", ""),
        ("Gres=gpu:3090:2,mic:1", "Gres=gpu:3090:2,mic:1", "site.yml will detect them"),
        ("Gres=gpu State=FUTURE", "Gres=gpu:1", "will try to reach it"),
        ("Reason=\"{{ lookup('env','HOME') }}\\#1\"", "Reason={{", ""),
        ("\nDownNodes=n1 Reason=fan", "State=DOWN Reason=fan", "DownNodes to State"),
        ("Weight=2 SlurmdDebug=info", "Weight=2", ""),
    ],
)
def test_an_untidy_node_is_kept_as_slurm_reads_it(imported, line, kept, said):
    found, report = imported(f"{HEAD}GresTypes=gpu,mic\nNodeName=n1 {line}\n")
    shown = " ".join(f"{key}={value}" for key, value in found.nodes[0].settings.items()).split()
    assert set(kept.split()) <= set(shown)
    assert said in report


def test_lists_of_addresses_and_hostnames_stay_with_their_nodes(imported):
    found, _ = imported(
        HEAD + "NodeName=n[09-10].lab,b NodeAddr=192.0.2.[9,3,5] NodeHostname=x,y,z Port=[7-9]\n"
    )
    assert {node.name: " ".join(node.settings.values()) for node in found.nodes} == {
        "n09.lab": "192.0.2.9 x 7",
        "n10.lab": "192.0.2.3 y 8",
        "b": "192.0.2.5 z 9",
    }


def test_slurm_conf_says_how_many_gpus_there_are(imported):
    slurm = HEAD + "GresTypes=gpu,mps\nNodeName=a Gres=gpu:1\nNodeName=b Gres=gpu:t4:3,mps:200\nNodeName=c\n"
    gres = "Name=gpu Type=T4 File=/dev/nvidia[0-1]\nNodeName=b Name=mps Count=200\n"
    found, report = imported(slurm, gres=gres)
    assert [node.settings.get("Gres") for node in found.nodes] == ["gpu:1", "gpu:t4:3,mps:200", None]
    assert [[gpus.device_files(line) for line in node.gpus] for node in found.nodes] == [
        [["/dev/nvidia0"]],
        [["/dev/nvidia0", "/dev/nvidia1"]],
        [],
    ]
    assert found.nodes[1].other_gres == [{"Name": "mps", "Count": "200"}]
    assert "- a: gres.conf has /dev/nvidia1, but" in report


@pytest.mark.parametrize(
    "gres", ["gpu:t4:1,gpu:v100:2", "gpu:v100:2,gpu:t4:1", "gpu:t4:1,gpu:v100:2,mps:200"]
)
def test_gpu_types_keep_their_order_whatever_that_of_the_devices(imported, gres):
    kinds = ["v100", "t4", "v100"]
    devices = "".join(f"Name=gpu Type={kind} File=/dev/nvidia{n}\n" for n, kind in enumerate(kinds))
    (node,) = imported(f"{HEAD}GresTypes=gpu,mps\nNodeName=n1 Gres={gres}\n", gres=devices)[0].nodes
    assert node.settings["Gres"] == gres
    assert [line["Type"] for line in node.gpus] == kinds


def test_an_import_does_not_turn_preemption_on(imported):
    found, report = imported(
        ONE + "PartitionName=a Nodes=n1 PreemptMode=CANCEL\nPartitionName=b Nodes=n1 PriorityTier=9\n"
    )
    assert "PreemptType" not in found.settings
    assert "PreemptMode=CANCEL has no effect without a PreemptType" in report


def test_partitions_are_kept_as_slurm_reads_them(imported):
    found, report = imported(
        ONE + "PartitionName=DEFAULT Default=YES Nodes=n1 DefMemPerNode=9\n"
        "PartitionName=a Shared=force:2 MaxTime=10 DefaultTime=1:00:00 DefMemPerCPU=5\n"
        'PartitionName=b Nodes="" AllowAccounts=ALL DenyAccounts=x\n'
    )
    assert [(p.nodes, p.settings) for p in found.partitions] == [
        ({"n1"}, {"Default": "NO", "DefMemPerNode": "9", "OverSubscribe": "FORCE:2", "MaxTime": "10"}),
        (set(), {"Default": "YES", "DefMemPerNode": "9", "DenyAccounts": "x"}),
    ]
    assert "a and b are each the Default, and the last counts" in report


def test_a_default_gives_only_what_slurm_takes_from_it(imported):
    found, report = imported(
        ONE + "PartitionName=DEFAULT DisableRootJobs=YES OverSubscribe=FORCE Default=NO\n"
        "PartitionName=a Shared=NO\nPartitionName=b DisableRootJobs=YES\n"
    )
    assert [p.settings for p in found.partitions] == [
        {"OverSubscribe": "FORCE", "Default": "NO"},
        {"OverSubscribe": "FORCE", "Default": "NO", "DisableRootJobs": "YES"},
    ]
    assert "DisableRootJobs=YES has no effect in a DEFAULT" in report


def test_the_live_files_are_read_with_the_same_rank_of_spellings():
    live = read_files({"slurm.conf": "NodeName=DEFAULT CPUs=4\nNodeName=a Procs=2\n"}, KNOWN[4])
    assert live.nodes[0].settings == {"CPUs": "4"}


def test_a_password_is_copied_nowhere(tmp_path, capsys):
    text = ONE + "JobCompPass=hunter2\nAccountingStoragePass=hunter2\nJobCompLoc=http://u:hunter2@db/x\n"
    there_and_back(write(tmp_path / "old", {"slurm.conf": text + "DefaultStoragePass=hunter2\n"}), tmp_path)
    assert (
        main(["import", str(write(tmp_path / "bad", {"slurm.conf": "JobCompPass=a hunter2"})), "-o", "x"])
        == 1
    )
    written = [path.read_text() for path in (tmp_path / "inventory").rglob("*.*")]
    assert "hunter2" not in "".join([*written, *capsys.readouterr()])
    assert "".join(written).count("holds a password") == 3


def test_an_existing_folder_stays(tmp_path, capsys):
    assert main(["import", str(SAMPLES / "split/slurm.conf"), "-o", str(tmp_path)]) == 1
    assert "is not overwritten" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"slurm.conf": ONE + "SlurmdTimout=3"},
            "slurm.conf:5: no Slurm from 14.03 to 26.05 has a key SlurmdTimout",
        ),
        ({"slurm.conf": ONE + "\\\nNodeName=n[1-2]"}, "slurm.conf:5: the node n1 is there twice"),
        (
            {"slurm.conf": ONE + "NodeName=a RealMemory=64G"},
            "slurm.conf:5: RealMemory: '64G' is not a number",
        ),
        (
            {"slurm.conf": ONE + "NodeName=a[1-3] NodeAddr=x"},
            "slurm.conf:5: NodeAddr has 1 values for 3 nodes",
        ),
        (
            {"slurm.conf": ONE + "NodeName=a[1-99999][1-99999]"},
            "slurm.conf:5: a[1-99999][1-99999] is not a usable",
        ),
        ({"slurm.conf": ONE + "NodeName=DEFAULT NodeAddr=x"}, "slurm.conf:5: Slurm takes no NodeAddr"),
        ({"slurm.conf": ONE + "PartitionName=p Nodes=n2"}, "slurm.conf:5: n2 is no node"),
        (
            {"slurm.conf": ONE + "PartitionName=p Nodes="},
            "slurm.conf:5: Slurm cannot read what stands here after",
        ),
        ({"slurm.conf": ONE + " Include a.conf"}, "slurm.conf:5: Include must start its line"),
        ({"slurm.conf": ONE + "Include gone.conf"}, "gone.conf cannot be read: No such file"),
        ({"slurm.conf": ONE + "Include /dev/zero"}, "slurm.conf:5: /dev/zero is not a plain file"),
        ({"slurm.conf": "Include d/%c.conf", "d/.conf": "\nInclude slurm.conf"}, "includes itself"),
        ({"slurm.conf": "Include 0", **{str(n): f"Include {n + 1}" for n in range(30)}}, "more than 16 deep"),
        (
            {"slurm.conf": "Include 0", "9": "", **{str(n): f"Include {n + 1}\n" * 9 for n in range(9)}},
            "4,096 files",
        ),
        ({"slurm.conf": "#" * 2**24 + "\n"}, "more than 16 MB"),
        ({"slurm.conf": ONE.encode("utf-16")}, "slurm.conf:1: it is UTF-16"),
        ({"slurm.conf": ONE, "gres.conf": "NodeName=n1 File=/dev/x"}, "gres.conf:1: the line has no Name"),
    ],
)
def test_what_slurm_would_reject_gets_a_quick_message(tmp_path, files, message):
    started = time.process_time()
    with pytest.raises(Refusal, match=re.escape(message)):
        inventory_files(write(tmp_path, files))
    assert time.process_time() - started < 10


def test_an_absolute_include_means_the_copy_and_a_differing_original_is_named(tmp_path):
    for folder, node in (("etc", "wrong"), ("copy", "n1")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "nodes.conf").write_text(f"NodeName={node}\n")
    main = tmp_path / "copy/slurm.conf"
    main.write_bytes(f"SlurmctldHost=head # caf\xe9\nInclude {tmp_path}/etc/nodes.conf\n".encode("latin-1"))
    files, lines = inventory_files(main)
    assert ("n1:" in files["hosts.yml"], "wrong" in files["hosts.yml"]) == (True, False)
    assert f"{tmp_path}/etc/nodes.conf on this machine differs from it" in " ".join(lines)
