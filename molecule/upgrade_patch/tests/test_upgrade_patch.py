import re

import pytest

from labkit import IS_EL, WatchedJobs, eventually
from upgradekit import make_repository, versions

# With the new packages only.
BREAK_SLURMD = """
printf '[Service]\\nExecStartPre=sh -c "! (dpkg-query -W slurmd; rpm -q slurm) | grep -q next1"\\n' \\
    >/etc/systemd/system/slurmd.service.d/planted.conf
"""
MEND = "rm /etc/systemd/system/slurmd.service.d/planted.conf; systemctl daemon-reload"


@pytest.fixture(scope="module")
def asked(lab):
    return {"slurm_repository": make_repository(lab.root("node0"), "next-patch")}


def upgraded(lab):
    return {host for host, version in versions(lab).items() if version.endswith("next1")}


def test_site_says_that_a_patch_is_owed_and_adds_parts_in_the_old_version(lab, asked):
    lab.site(**asked)
    lab.root("node0").output("true" if IS_EL else "apt-get update")
    run = lab.site(**asked, slurm_accounting=True, slurm_database_memory="128M")
    # On EL, only upgrade.yml asks the repositories.
    assert IS_EL or re.search(r"An upgrade is owed: Slurm \S+ to \S+next1 on ", run.text)
    assert upgraded(lab) == set()
    assert len(set(versions(lab).values())) == 1
    # The upgrade's rehearsal needs the saved accounts, which slurmctld writes only every 5 minutes.
    lab.root("node0").output("scontrol reconfigure")
    asked |= {"slurm_accounting": True, "slurm_database_memory": "128M"}


def test_a_node_whose_new_slurmd_fails_goes_back_and_stops_the_run(lab, asked, user):
    jobs, root = WatchedJobs(user), lab.root("node0")
    user.output("setsid nohup srun --nodelist=node1 --gres=gpu:1 echo ran >patient.out 2>&1 </dev/null &")
    root.output("scontrol update PartitionName=main State=DOWN")
    with lab.planted("node2", BREAK_SLURMD, MEND):
        run = lab.failure("upgrade", **asked)
    assert "Going back" in run.text
    # The empty node went first, and the login host goes last.
    assert upgraded(lab) == {"node0", "standby1"}
    assert lab.node_state("node2") == "drained slurmwright: waits for upgrade.yml"
    assert root.output("sinfo --noheader --format=%a") == "down"
    root.output("scontrol update PartitionName=main State=UP")
    assert root.output("scontrol ping").count("is UP") == 2
    jobs.check()

    run = lab.failure("upgrade", **asked, slurm_drain_timeout=1)
    assert "the time to drain is up" in run.text
    assert upgraded(lab) == {"node0", "standby1", "node2"}
    jobs.check()

    run = lab.failure("upgrade", **asked, slurm_upgrade_in_place=True, slurm_drain_timeout=1)
    assert "would fail once this host has the new Slurm: srun of demo" in run.text
    assert upgraded(lab) == set(lab.members) - {"login1"}
    assert root.output("sinfo --list-reasons --noheader") == ""
    jobs.check()
    jobs.finish()
    user.wait_for("tail -1 patient.out", "ran")
    lab.play("upgrade", **asked)
    assert upgraded(lab) == set(lab.members)


def test_the_upgraded_backup_takes_over(lab, user):
    job = user.submit("")
    with lab.planted("node0", "systemctl stop slurmctld", "systemctl start slurmctld"):
        eventually(lambda: user.run(f"squeue --noheader --jobs={job} --format=%T").stdout, "RUNNING\n", 120)
    # No command gets an answer while the backup hands back.
    user.wait_for(f"squeue --noheader --jobs={job} --format=%T", "RUNNING", 120)
