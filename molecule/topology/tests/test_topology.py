"""These run in order, on one cluster."""

import subprocess

import pytest
import yaml

# The controller hangs on the spine, and the file server on a leaf of its own.
CABLES = {
    "leaf1": ["node1 mlx5_0", "node2 mlx5_0"],
    "leaf2": ["node3 mlx5_0"],
    "storage": ["files mlx5_0"],
    "spine": ["node0 mlx5_0", "leaf1", "leaf2", "storage"],
}
LAST_PORT = 8


def fabric():
    """In the format that ibsim reads."""
    ports = {name: {} for name in CABLES}
    for switch, ends in CABLES.items():
        for port, end in enumerate(ends, 1):
            far = LAST_PORT if end in CABLES else 1
            ports[switch][port] = (end, far)
            ports.setdefault(end, {})[far] = (switch, port)
    return "".join(
        f'{f"Switch {LAST_PORT}" if name in CABLES else "Hca 1"} "{name}"\n'
        + "".join(f'[{port}] "{end}"[{far}]\n' for port, (end, far) in sorted(own.items()))
        + "\n"
        for name, own in ports.items()
    )


@pytest.fixture(scope="module")
def draft(lab, tmp_path_factory):
    host = lab.root("node0")
    install = "apt-get install -y --no-install-recommends ibsim-utils opensm infiniband-diags"
    host.output(f"SYSTEMD_OFFLINE=1 DEBIAN_FRONTEND=noninteractive {install}", seconds=300)
    host.write("/root/fabric", fabric())
    host.output("systemd-run sh -c 'sleep 600 | ibsim -s /root/fabric' && sleep 2")
    simulated = "SIM_HOST=leaf1 LD_PRELOAD=$(echo /usr/lib/*/umad2sim/libumad2sim.so)"
    host.output(f"{simulated} opensm -o")
    listing = tmp_path_factory.mktemp("fabric") / "fabric.txt"
    listing.write_text(host.output(f"{simulated} ibnetdiscover"))
    command = ["slurmwright", "topology", listing, "-i", lab.inventory]
    return subprocess.run(command, capture_output=True, text=True, check=True)


def test_the_draft_has_the_switches_that_lead_to_nodes(draft):
    assert yaml.safe_load(draft.stdout)["slurm_topology"] == {
        "leaf1": {"Nodes": "node[1-2]"},
        "leaf2": {"Nodes": "node3"},
        "spine": {"Switches": "leaf[1-2]"},
    }
    assert "Left out, as no compute nodes: files,node0" in draft.stderr


def test_it_goes_live_with_jobs_running(lab, jobs, draft):
    given = yaml.safe_load(draft.stdout)
    assert "Write topology.conf." in lab.site(**given).text
    user = lab.session("demo")
    assert user.output("srun --nodelist=node3 printenv SLURM_TOPOLOGY_ADDR") == "spine.leaf2.node3"
    assert lab.site(**given).changed_hosts == set()


def test_a_new_node_is_refused_until_it_is_on_a_switch(lab, jobs, draft):
    given = yaml.safe_load(draft.stdout)
    lab.up("--compute", "4")
    assert (
        "slurm_topology (node4): it is on no switch" in lab.failure("add_node", nodes="node4", **given).text
    )
    given["slurm_topology"]["leaf2"]["Nodes"] = "node[3-4]"
    assert "Checked and in service: node4" in lab.play("add_node", nodes="node4", **given).text
    user = lab.session("demo")
    assert user.output("srun --nodes=2 --switches=1 --exclusive hostname | sort | xargs") == "node3 node4"
    assert "Nodes=node[3-4]" in user.output("scontrol show topology leaf2")
