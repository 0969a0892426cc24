import os
import re
import time

import pytest

from upgradekit import make_repository, records, versions

is_debian13 = os.environ["LAB_OS"] == "debian13"
needs_debian13 = pytest.mark.skipif(not is_debian13, reason="no release within reach of this one can be had")
LOOP = """
until [ -e stop-loop ]; do
    [ -e pause-loop ] || srun --quiet echo $((i += 1)) || echo FAILED
    sleep 1
done
"""
BREAK_NEW_SLURMCTLD = """
mkdir -p /etc/systemd/system/slurmctld.service.d
printf '[Service]\\nExecStartPre=sh -c "! /usr/sbin/slurmctld -V | grep -q 26.05"\\n' \\
    >/etc/systemd/system/slurmctld.service.d/planted.conf
"""
MEND = "rm /etc/systemd/system/slurmctld.service.d/planted.conf; systemctl daemon-reload"
COLUMNS = "SELECT COUNT(*) FROM information_schema.columns WHERE table_schema = 'slurm_acct_db'"


@pytest.fixture(scope="module")
def asked(lab):
    # These packages have no PMIx plugin.
    repository = make_repository(lab.root("node0"), "next-release")
    return {"slurm_repository": repository, "slurm_config": {"MpiDefault": "pmi2"}}


class Busy:
    """On node1, a job calls srun in a loop. Another waits for its GPUs."""

    def __init__(self, lab):
        self._lab, self.user = lab, lab.session("demo")
        self.user.output("scancel --me; rm -f *-loop; srun --nodelist=node2 true")
        self.running = self.user.submit("--nodelist=node1 --gres=gpu:2 --output=loop.out", LOOP)
        self.waiting = self.user.submit("--nodelist=node1 --gres=gpu:1", "true", state="PENDING")
        self.identity = self.user.job_identity(self.running)

    def check(self):
        assert self.user.job_identity(self.running) == self.identity
        ask = "squeue --noheader --states=PENDING --Format=RestartCnt | xargs"
        assert self.user.output(ask) == "0"


@pytest.fixture(scope="module")
def busy(lab, asked):
    return Busy(lab)


def out_of_service(lab):
    return lab.root("node0").output("sinfo --list-reasons --noheader --format='%N %E'")


@pytest.mark.skipif(is_debian13, reason="it takes a system with Slurm 22.05")
def test_a_step_that_slurm_does_not_allow_is_refused(lab):
    run = lab.failure("upgrade", slurm_repository={"version": "24.11"})
    assert "does not allow the step from 22.05 to 24.11. Fix: Upgrade every host to 23.11 first" in run.text
    assert run.changed_hosts == set()


@needs_debian13
def test_a_plugin_that_the_new_slurm_lacks_is_refused(lab, asked, busy):
    run = lab.failure("upgrade", slurm_repository=asked["slurm_repository"])
    assert "the plugin mpi/pmix is not installed" in run.text
    assert run.changed_hosts == set()


@needs_debian13
def test_site_says_that_an_upgrade_is_owed_and_moves_no_slurm(lab, asked, busy):
    before = versions(lab)
    run = lab.site(**asked)
    assert re.search(r"An upgrade is owed: Slurm 24.11\S+ to 26.05 on node\[0-2\]", run.text)
    assert versions(lab) == before
    busy.check()


@needs_debian13
def test_a_check_rehearses_and_changes_nothing(lab, asked, busy):
    before = versions(lab), lab.starts()
    run = lab.play("upgrade", "--check", **asked)
    assert "converted a copy of the database" in run.text
    assert "kept its 2 running and waiting jobs" in run.text
    assert (versions(lab), lab.starts()) == before


@needs_debian13
def test_an_srun_that_waits_on_the_controller_is_not_lost(lab, asked, busy):
    srun = "srun --job-name=patient --nodelist=node1 --gres=gpu:1 true"
    busy.user.output(f"setsid nohup {srun} >/dev/null 2>&1 </dev/null &")
    run = lab.failure("upgrade", **asked, slurm_drain_timeout=1)
    assert "would fail once this host has the new Slurm: srun of demo" in run.text
    assert busy.user.output("squeue --noheader --name=patient --format=%T") == "PENDING"
    busy.user.output("scancel --name=patient")


@needs_debian13
def test_a_failure_after_the_conversion_brings_the_old_cluster_back(lab, asked, busy):
    root = lab.root("node0")
    before = versions(lab), root.output(f'mariadb -Ne "{COLUMNS}"'), root.output("apt-mark showhold")
    kept = records(lab)
    with lab.planted("node0", BREAK_NEW_SLURMCTLD, MEND):
        run = lab.failure("upgrade", **asked)
    assert re.search("Converting the database.* Going back.* This host runs Slurm 24.11", run.text)
    assert (
        versions(lab),
        root.output(f'mariadb -Ne "{COLUMNS}"'),
        root.output("apt-mark showhold"),
    ) == before
    assert records(lab) >= kept
    assert out_of_service(lab) == ""
    assert busy.user.output("srun --nodelist=node2 --immediate=60 echo ran") == "ran"
    busy.check()
    assert "FAILED" not in busy.user.output("cat loop.out")


@needs_debian13
def test_an_upgrade_that_is_killed_is_finished_by_the_next(lab, asked, busy):
    root, user, kept = lab.root("node0"), busy.user, records(lab)
    # The worst case: the process on the controller dies too, while dpkg unpacks.
    killer = """
        until [ -e /var/lib/slurmwright/upgrade.json ] && [ -e /usr/bin/srun.dpkg-new ]; do :; done
        systemctl kill --signal=KILL "$(ps -o unit= -p "$(pgrep --oldest -x dpkg)")"
    """
    # slurmctld is then down until the next run, which no srun outwaits.
    user.output("touch pause-loop")
    root.write("/root/killer", killer)
    root.output("systemd-run sh /root/killer")
    assert (
        "The process that swaps Slurm has died" in lab.failure("upgrade", **asked, slurm_drain_timeout=1).text
    )
    assert "Run playbooks/upgrade.yml, which finishes the upgrade" in lab.failure("site", **asked).text

    with lab.stopped("node2"):
        lab.kill_after("Probe each host", "upgrade", **asked)
        user.output("rm pause-loop")
        # As soon as the next swap has begun.
        with lab.start("upgrade", **asked) as process:
            root.wait_for("ls /var/lib/slurmwright/upgrade.json | wc -l", "1", 300)
            process.kill()
        with lab.start("upgrade", **asked) as process:
            state = "sinfo --noheader --Node --nodes=node1 --format='%T %E'"
            root.wait_for(state, "draining slurmwright: waits for upgrade.yml", 400)
            assert root.output("scontrol --version").endswith(versions(lab, "node0")["node0"].split("-")[0])
            assert versions(lab, "node0")["node0"].startswith("26.05")
            time.sleep(10)
            busy.check()
            user.output("touch stop-loop")
            printed = process.stdout.read()
        assert process.returncode == 0, printed[-6000:]
    assert "Left as it is (node2): it cannot be reached" in printed

    user.wait_for("squeue --noheader", "", 180)
    ask = f"sacct -XDnP --jobs={busy.running},{busy.waiting} --format=State,Restarts | xargs"
    user.wait_for(ask, "COMPLETED|0 COMPLETED|0")
    counted = [line for line in user.output("cat loop.out").splitlines() if not line.startswith("srun: ")]
    assert counted == [str(number) for number in range(1, len(counted) + 1)]
    user.wait_for(f"sacct -nP --jobs={busy.running} --format=JobID | grep -c '\\.[0-9]'", str(len(counted)))
    assert records(lab) >= kept


@needs_debian13
def test_a_node_that_was_away_takes_no_job_until_it_is_upgraded(lab, asked):
    run = lab.site(**asked)
    assert "stays drained until playbooks/upgrade.yml has upgraded it" in run.text
    assert re.search(
        r"An upgrade is owed: Slurm 24.11\S+ to 26.05 on node2\.", lab.play("doctor", **asked).text
    )
    assert out_of_service(lab) == "node2 slurmwright: waits for upgrade.yml"
    assert "A test GPU job ran on node2" in lab.play("upgrade", **asked).text
    assert out_of_service(lab) == ""
    assert len(set(versions(lab).values())) == 1


@needs_debian13
def test_afterwards_nothing_is_left_to_do(lab, asked):
    assert "Slurm is up to date" in (run := lab.play("upgrade", **asked)).text
    assert run.changed_hosts == set()
    assert "upgrade is owed" not in lab.site(**asked).text
    assert lab.site(**asked, slurm_skip_unchanged=False).changed_hosts == set()


@needs_debian13
def test_job_folders_and_changes_work_on_the_new_release(lab, asked, user):
    job = user.submit("--nodelist=node1")
    assert user.output("ssh node1 'bash -lc \"printenv SLURM_TMPDIR\"'").endswith(f"/{job}")
    parts = user.output("srun -w node1 printenv SLURM_TMPDIR : -w node2 printenv SLURM_TMPDIR").split()
    assert len(set(parts)) == 2
    run = lab.failure("site", **asked, slurm_partitions={"other": {"Nodes": "node2", "Default": True}})
    assert f"{job} (demo, running)" in run.text
