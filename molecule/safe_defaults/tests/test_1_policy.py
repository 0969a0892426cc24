import pytest

from labkit import eventually

# slurmctld books a node's last answer some 2 s late, and sees a reboot only if the boot came after that.
REBOOT = "systemctl stop slurmd; sleep 8; systemctl start slurmd"


def test_a_job_is_charged_for_its_largest_share_of_a_node(user):
    cpus = int(user.output("sinfo --noheader --nodes=node1 --format=%c"))
    job = user.submit("--nodelist=node1 --gres=gpu:2 --mem=100")
    assert f"billing={cpus}," in user.output(f"squeue --noheader --jobs={job} --Format=tres-alloc:200") + ","


@pytest.mark.parametrize(
    ("asked", "reason"),
    [
        ("--time=3:00:00", "time limit is invalid"),
        ("--qos=short --time=11", "QOSMaxWallDurationPerJobLimit"),
        ("--nodes=2 --gres=gpu:2", "AssocGrpGRES"),
    ],
)
def test_a_job_that_could_never_run_is_refused_at_once(user, asked, reason):
    assert reason in user.run(f"sbatch {asked} --wrap=true").stderr


def test_a_node_that_an_admin_set_down_stays_down(lab):
    down = "scontrol update NodeName=node2 State=DOWN Reason='new fan'"
    with lab.planted("node0", down, "scontrol update NodeName=node2 State=RESUME"):
        lab.root("node2").output("systemctl restart slurmd; sleep 5; slurmwright-health")
        run = lab.site(slurm_config={"PrivateData": "usage", "KillWait": 17})
        assert lab.node_state("node2") == "down new fan"
    assert "No test job ran on node2: it is out of service (new fan)" in run.text


def test_a_node_that_only_rebooted_returns_once_it_is_healthy(lab):
    """A container has the machine's time of boot, so slurmd is told to report one."""
    eventually(lambda: lab.node_state("node2"), "idle none")
    node, log = lab.root("node2"), "grep -c 'node2.*unexpectedly rebooted' /var/log/slurm/slurmctld.log"
    with lab.planted("node2", "echo SLURMD_OPTIONS=-b >/etc/default/slurmd", ": >/etc/default/slurmd"):
        node.output(REBOOT)
        lab.root("node0").wait_for(log, "1")
        eventually(lambda: lab.node_state("node2"), "idle none")
        with lab.planted("node2", "echo 'weka /data wekafs nofail' >>/etc/fstab", "sed -i '$d' /etc/fstab"):
            node.output(REBOOT)
            eventually(lambda: lab.node_state("node2"), "drained slurmwright: health: /data is not mounted")
    node.output("systemctl restart slurmd")
    eventually(lambda: lab.node_state("node2"), "idle none")
