import base64
import os
import time

import pytest
from ansible.module_utils._slurmwright import lock
from ansible.module_utils._slurmwright.munge import munge_key, rotation

from hostkit import fails
from roles.munge_rotation.library import slurmwright_rotate_munge_key

KEY, FOLDER = "/etc/munge/munge.key", "/etc/munge/rotation"
DECLARED = {"main": "UP", "closing": "DRAIN", "closed": "DOWN", "off": "INACTIVE"}
PAUSED = DECLARED | {"main": "DOWN", "closing": "DOWN"}
RUNNING = "RUNNING|n1|7 (ada, 1:00 left)\n"
REJECTED = fails("slurm_load_partitions: Protocol authentication error")
AWAY = fails("slurm_load_partitions: Unable to contact slurm controller (connect failure)")


class Cluster:
    """A slurmctld with partitions and a munged that holds the key of its last start."""

    def __init__(self, host, monkeypatch):
        self.host, self.partitions, self.answers = host, dict(DECLARED), True
        self.held, self.detached, self.events = "old", [], {}
        munge_key.install(b"old")
        self.renew("first run")
        host.programs.script("scontrol --all --oneliner show partitions", self._list)
        host.programs.script("scontrol update PartitionName=", self._update)
        host.programs.script("squeue --all --noheader --format=%T|%N|%i (%u, %L left)")
        host.programs.script("systemctl reset-failed munge")
        host.programs.script("systemctl restart munge", self.restart)
        monkeypatch.setattr(munge_key, "munged_holds_key", lambda: self.held == self._in_file())
        monkeypatch.setattr(slurmwright_rotate_munge_key, "detach", self.detached.append)
        monkeypatch.setattr(slurmwright_rotate_munge_key, "last_words", lambda *asked: [" in ".join(asked)])
        monkeypatch.setattr(time, "sleep", self._sleep)

    def _list(self, _):
        rows = (
            f"PartitionName={name} Hidden=NO State={state} X=1\n" for name, state in self.partitions.items()
        )
        return "".join(rows) if self.answers else AWAY

    def _update(self, call):
        self.partitions[call.words[2].partition("=")[2]] = call.words[3].removeprefix("State=")

    def restart(self, _):
        self.held = self._in_file()

    def _in_file(self):
        return munge_key.KEY.read_bytes().decode("latin-1")

    def _sleep(self, seconds):
        self.host.clock.sleep(seconds)
        self.events.pop(self.host.clock.elapsed, lambda: None)()

    def renew(self, holder):
        os.utime(self.host.write(lock.PATH, holder), (time.time(), time.time()))

    def step(self, step, **options):
        return self.host.run_module(slurmwright_rotate_munge_key, step=step, **options)

    def wait(self, seconds):
        return self.step("wait", deadline=int(time.time() + seconds))


@pytest.fixture
def cluster(host, monkeypatch):
    return Cluster(host, monkeypatch)


def test_a_whole_rotation_on_the_controller(host, cluster):
    assert cluster.step("pause").items() >= {"changed": True, "time": time.time(), "jobs": ""}.items()
    assert cluster.partitions == PAUSED
    assert cluster.step("begin", is_controller=True)["changed"]
    assert cluster.detached == [rotation.resume_if_the_run_dies]
    assert host.access(FOLDER) == "root:root 700"
    assert {name: host.access(f"{FOLDER}/{name}")[-3:] for name in host.files(FOLDER)} == {
        **dict.fromkeys(["old", "new"], "400"),
        **dict.fromkeys(["run", "paused-partitions"], "600"),
    }
    assert not cluster.step("new", is_controller=True)["failed"]
    assert host.programs.ran("systemctl") == ["systemctl reset-failed munge", "systemctl restart munge"]
    assert not cluster.step("end")["failed"]
    assert cluster.partitions == DECLARED
    assert len(munge_key.KEY.read_bytes()) == 128
    assert list(host.files("/etc/munge")) == ["munge.key"]


def test_another_host_switches_both_ways_and_never_asks_slurm(host, cluster):
    cluster.step("begin", content=base64.b64encode(b"fresh").decode())
    assert (cluster.detached, cluster.held) == ([rotation.follow_controller], "old")
    assert host.access(FOLDER) == "root:root 700"
    for step, held in (("new", "fresh"), ("new", "fresh"), ("old", "old"), ("end", "old"), ("new", "old")):
        assert not cluster.step(step)["failed"]
        assert cluster.held == held
    assert len(host.programs.ran("systemctl restart")) == 2
    assert host.programs.ran("s") == host.programs.ran("systemctl")
    assert not cluster.step("end")["failed"]


def test_a_munged_that_missed_its_restart_gets_it(host, cluster):
    rotation.begin(b"fresh")
    munge_key.install(b"fresh")
    assert rotation.switch("new")
    assert cluster.held == "fresh"


@pytest.mark.parametrize(("is_controller", "key"), [(True, "old"), (False, "fresh")])
def test_only_the_controller_goes_back_by_itself(host, cluster, is_controller, key):
    cluster.step("pause")
    rotation.begin(b"fresh")
    host.programs.script("systemctl restart munge", fails(), cluster.restart)
    said = cluster.step("new", is_controller=is_controller)["msg"]
    assert said == "munged does not start with the new key. Its log says:\nmunge in /var/log/munge/munged.log"
    assert host.read(KEY) == key


@pytest.mark.parametrize(
    ("state", "counts"),
    [(state, True) for state in ("RUNNING", "SUSPENDED", "COMPLETING", "CONFIGURING")]
    + [(state, False) for state in ("PENDING", "REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT")]
    + [(state, False) for state in ("REQUEUED", "REQUEUE_FED")],
)
def test_every_job_on_a_node_counts(host, cluster, state, counts):
    host.programs.script("squeue", f"{state}||7 (ada)\n")
    assert rotation.running_jobs() == ["7 (ada)"] * counts


def test_a_running_job_that_shows_as_held_counts(host, cluster):
    host.programs.script("squeue", "RESV_DEL_HOLD|n1|7 (ada)\n")
    assert rotation.running_jobs() == ["7 (ada)"]


@pytest.mark.parametrize(("count", "ending"), [(20, "18, 19"), (21, "18, 19 and 1 more")])
def test_many_jobs_are_counted(host, cluster, count, ending):
    host.programs.script("squeue", "".join(f"RUNNING|n1|{number}\n" for number in range(count)))
    assert cluster.step("pause")["jobs"].endswith(ending)


def test_the_wait_goes_in_rounds_and_pauses_again_after_a_reconfigure(host, cluster):
    cluster.step("pause")
    cluster.partitions["main"] = "UP"
    host.programs.script("squeue", *[RUNNING] * 33, "")
    assert cluster.wait(100).items() >= {"failed": False, "changed": False, "is_over": False}.items()
    assert (host.clock.elapsed, cluster.partitions) == (30, PAUSED)
    assert cluster.wait(2)["is_over"]
    assert host.clock.elapsed == 32
    cluster.step("end")
    assert cluster.partitions == DECLARED


def test_when_the_time_is_up_jobs_start_again(host, cluster):
    cluster.step("pause")
    host.programs.script("squeue", RUNNING)
    assert "these still run: 7 (ada, 1:00 left).\n  Fix: Let it wait" in cluster.wait(5)["msg"]
    assert (host.clock.elapsed, cluster.partitions) == (5, DECLARED)
    assert not munge_key.ROTATION.exists()


def test_a_job_that_slipped_in_stops_the_switch_unless_its_loss_is_allowed(host, cluster):
    cluster.step("pause")
    rotation.begin(b"fresh")
    host.programs.script("squeue", RUNNING)
    assert "slurm_allow_job_loss=true" in cluster.step("new", is_controller=True)["msg"]
    assert not cluster.step("old", is_controller=True)["failed"]
    assert cluster.held == "old"
    cluster.step("new", is_controller=True, allow_job_loss=True)
    assert (cluster.held, cluster.partitions) == ("fresh", PAUSED)


@pytest.mark.parametrize("silent", ["squeue", "scontrol --all", "scontrol update"])
def test_what_cannot_be_read_or_paused_stops_the_switch(host, cluster, silent):
    rotation.begin(b"fresh")
    host.programs.script(silent, AWAY)
    assert "Unable to contact" in cluster.step("pause")["msg"]
    assert cluster.detached == [rotation.resume_if_the_run_dies]
    assert "The munge key stays as it is" in cluster.step("new", is_controller=True)["msg"]
    assert cluster.held == "old"


def test_a_pause_is_not_forgotten_while_slurmctld_is_silent(cluster):
    cluster.step("pause")
    cluster.answers = False
    assert "No job starts yet in main, closing" in cluster.step("end")["msg"]
    cluster.answers = True
    rotation.end()
    assert cluster.partitions == DECLARED


def test_a_partition_that_was_changed_or_removed_meanwhile_is_left(host, cluster):
    host.write(f"{FOLDER}/paused-partitions", "gone=UP off=UP closed")
    rotation.end()
    assert cluster.partitions == DECLARED | {"closed": "UP"}


@pytest.mark.parametrize("death", [lambda _: lock.PATH.unlink(), lambda cluster: cluster.renew("other run")])
def test_jobs_start_again_40_s_after_the_run_died(host, cluster, death):
    cluster.step("pause")
    rotation.begin(b"fresh")
    cluster.events = {5: lambda: death(cluster)}
    rotation.resume_if_the_run_dies()
    assert (host.clock.elapsed, cluster.partitions) == (45, DECLARED)
    assert set(host.files(FOLDER)) == {"old", "new", "run"}


def test_a_task_that_outlives_its_run_neither_pauses_nor_switches(cluster):
    cluster.step("pause")
    rotation.begin(b"fresh")
    lock.PATH.unlink()
    rotation.resume_if_the_run_dies()
    assert "lost the cluster's lock" in cluster.wait(100)["msg"]
    assert cluster.step("new", is_controller=True)["failed"]
    assert (cluster.partitions, cluster.held) == (DECLARED, "old")


def test_the_watcher_tries_until_slurmctld_answers(host, cluster):
    cluster.step("pause")
    cluster.answers, cluster.events = False, {500: lambda: setattr(cluster, "answers", True)}
    rotation.resume_if_the_run_dies()
    assert cluster.partitions == DECLARED
    assert not munge_key.ROTATION.exists()


def test_an_old_watcher_leaves_the_next_rotation_alone(host, cluster):
    cluster.step("pause")
    lock.PATH.unlink()
    cluster.events = {
        20: lambda: (cluster.renew("second run"), rotation.pause_scheduling()),
        70: lambda: munge_key.ROTATION.rename("/etc/ended"),
    }
    rotation.resume_if_the_run_dies()
    assert (host.clock.elapsed, cluster.partitions) == (70, PAUSED)


@pytest.mark.parametrize("complaint", [REJECTED, fails("Zero Bytes were transmitted or received")])
def test_a_host_follows_the_controller_there_and_back(host, cluster, complaint):
    rotation.begin(b"fresh")
    seen = []

    def sinfo(_):
        return "" if cluster.held == ("fresh" if 15 < host.clock.elapsed < 45 else "old") else complaint

    host.programs.script("sinfo --summarize", sinfo)
    cluster.events = dict.fromkeys([19, 21, 49, 51], lambda: seen.append(cluster.held)) | {55: rotation.end}
    rotation.follow_controller()
    assert (seen, host.clock.elapsed) == (["old", "fresh", "fresh", "old"], 55)
    assert len(host.programs.ran("systemctl restart")) == 2


@pytest.mark.parametrize("held", ["old", "new"])
def test_a_host_that_neither_key_lets_in_keeps_its_own(host, cluster, held):
    rotation.begin(b"new")
    rotation.switch(held)
    host.programs.script("sinfo --summarize", REJECTED)
    cluster.events = {15: rotation.end}
    rotation.follow_controller()
    assert cluster.held == held


def test_a_controller_that_is_away_changes_no_key_and_the_watch_ends_after_an_hour(host, cluster):
    rotation.begin(b"fresh")
    host.programs.script("sinfo --summarize", AWAY)
    rotation.follow_controller()
    assert (host.programs.ran("systemctl"), host.clock.elapsed) == ([], 3600)


def test_the_partitions_are_opened_when_slurmctld_answers_after_a_moment(host, cluster, monkeypatch):
    cluster.step("pause")
    cluster.answers = False
    monkeypatch.setattr("time.sleep", lambda _: setattr(cluster, "answers", True))
    assert not cluster.step("end")["failed"]
    assert cluster.partitions == DECLARED
