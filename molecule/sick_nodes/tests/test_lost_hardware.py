import pytest

from faultkit import DRIVER_MISMATCH, HALF_THE_MEMORY, ONE_GPU_GONE
from labkit import eventually


def hardware_of_node2(lab):
    return lab.root("node0").output("sinfo --noheader --nodes=node2 --format='%m %G' | cut -d'(' -f1").split()


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (ONE_GPU_GONE, "it shows 1 of its 2 GPUs"),
        (DRIVER_MISMATCH, "nvidia-smi fails"),
        (HALF_THE_MEMORY, "it shows"),
    ],
    ids=["gpu", "driver", "memory"],
)
def test_a_node_that_lost_something_is_drained_until_it_is_mended(lab, fault, reason):
    files = lab.live_files()
    with lab.planted("node2", *fault):
        assert f"drained (node2): {reason}" in lab.failure("site").text
        assert lab.node_state("node2").startswith(f"drained slurmwright: hardware: {reason}")
        assert lab.failure("site").changed_hosts == set()
    assert lab.live_files() == files
    assert "Checked and in service: node2" in lab.site().text


def test_the_admin_accepts_a_node_that_came_back_smaller(lab, user):
    memory, _ = hardware_of_node2(lab)
    with lab.planted("node2", *ONE_GPU_GONE), lab.planted("node2", *HALF_THE_MEMORY):
        with lab.stopped("node2"):
            pass
        lab.failure("site", slurm_config={"HealthCheckInterval": 5, "KillWait": 17})
        assert hardware_of_node2(lab) == [memory, "gpu:v100:2"]
        assert lab.node_state("node2").split()[0].rstrip("*") in ("drained", "inval", "down")

        lab.site(slurm_accept_hardware="node2")

        assert int(hardware_of_node2(lab)[0]) < int(memory) * 0.6
        assert hardware_of_node2(lab)[1] == "gpu:v100:1"
        assert user.output("srun --immediate=20 --nodelist=node2 --gres=gpu:1 hostname") == "node2"
        assert lab.site().changed_hosts == set()
    lab.root("node2").output(
        "mknod -m 666 /dev/nvidia1 c $(cat /etc/lab/gpu-major) 1; systemctl restart slurmd"
    )
    lab.site()
    assert hardware_of_node2(lab) == [memory, "gpu:v100:2"]


def test_a_drain_by_slurm_that_may_hide_an_admins_is_not_lifted(lab):
    lab.root("node0").output("scontrol update NodeName=node2 State=DRAIN Reason='bad DIMM'")
    with lab.planted("node2", *HALF_THE_MEMORY):
        lab.root("node2").output("systemctl restart slurmd")
        eventually(lambda: lab.node_state("node2").split()[0], "inval")
    lab.root("node2").output("systemctl restart slurmd")
    if lab.system == "debian12":
        # Slurm 22.05 keeps the admin's reason.
        assert "Out of service: node2, DRAIN+IDLE (bad DIMM)" in lab.site().text
    else:
        assert "Out of service: node2" in lab.failure("site").text
    assert lab.node_state("node2").startswith("drained")
    lab.root("node0").output("scontrol update NodeName=node2 State=RESUME")
