import pytest

from faultkit import DRIVER_MISMATCH, ONE_GPU_GONE, nvidia_smi
from labkit import eventually

FULL_TMP = ("mount -t tmpfs -o size=1M full /tmp; ! cat /dev/zero >/tmp/filler", "umount /tmp")
NOT_MOUNTED = ("mkdir -p /data; echo 'server:/data /data nfs nofail' >>/etc/fstab", "sed -i '$d' /etc/fstab")
# This kernel may have no NFS, so the program that looks at the mount hangs in its place.
HUNG_STAT = (
    "mkdir -p /data; mount -t tmpfs data /data; echo 'data /data tmpfs' >>/etc/fstab; "
    "printf '#!/bin/sh\\nexec sleep 300\\n' | install /dev/stdin /usr/local/bin/stat",
    "rm /usr/local/bin/stat; sed -i '$d' /etc/fstab; umount /data",
)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (ONE_GPU_GONE, "nvidia-smi shows 1 of 2 GPUs"),
        (DRIVER_MISMATCH, "nvidia-smi fails: Failed to initialize NVML: Driver/library version mismatch"),
        (nvidia_smi("exec sleep 300"), "nvidia-smi gives no answer in 25 s"),
        (NOT_MOUNTED, "/data is not mounted"),
        (HUNG_STAT, "/data gives no answer in 25 s"),
        (FULL_TMP, "/tmp is full (100% used)"),
    ],
    ids=["gpu", "mismatch", "hung-gpu", "mount", "hung-mount", "disk"],
)
def test_slurm_drains_a_sick_node_and_resumes_it_once_it_is_well(lab, user, fault, reason):
    job = user.submit("--nodelist=node2")
    with lab.planted("node2", *fault):
        eventually(lambda: lab.node_state("node2"), f"draining slurmwright: health: {reason}")
    eventually(lambda: lab.node_state("node2").partition(" ")[2], "none")
    assert user.job_identity(job)[0] == "RUNNING"


@pytest.mark.parametrize("state", ["DRAIN", "DOWN"])
def test_an_admins_word_is_neither_replaced_nor_lifted(lab, state):
    check = "/usr/local/sbin/slurmwright-health"
    out = f"scontrol update NodeName=node2 State={state} Reason='new fan'"
    # Slurm itself brings a down node back if that was still to answer a ping.
    eventually(lambda: lab.node_state("node2"), "idle none")
    lab.root("node0").output("sleep 5")
    with lab.planted("node0", out, "scontrol update NodeName=node2 State=RESUME"):
        before = lab.node_state("node2")
        with lab.planted("node2", *ONE_GPU_GONE):
            assert lab.root("node2").output(check) == "nvidia-smi shows 1 of 2 GPUs"
        # Long enough for Slurm's own round of checks.
        lab.root("node2").output(f"{check}; sleep 12")
        assert lab.node_state("node2") == before
