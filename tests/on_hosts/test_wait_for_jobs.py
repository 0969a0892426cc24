"""Waiting for the jobs on drained nodes, and ending them only when the admin asks."""

import pytest

from hostkit import fails, node_listing
from roles.drain.library import slurmwright_wait_for_jobs

REASON = "slurmwright: maintenance"


class Cluster:
    """Jobs run on n1, n2 and n3, and the first two are to be vacated."""

    def __init__(self, host):
        self.host, self.running, self.waiting, self.dead = (
            host,
            {"11": "n1", "12": "n2", "13": "n3"},
            "",
            set(),
        )
        # By the clock's `elapsed`.
        self.ends_at = {}
        host.programs.script("squeue --all --noheader --format=%i (%u, %L left) --nodelist=", self._squeue)
        host.programs.script(
            "squeue --all --noheader --format=%i %n --states=PENDING", lambda _: self.waiting
        )
        host.programs.script("scontrol --all show nodes", self._nodes)
        host.programs.script("scontrol update", self._update)
        host.programs.script("scancel", self._scancel)

    def _jobs(self):
        return {
            job: n for job, n in self.running.items() if self.ends_at.get(job, 1e9) > self.host.clock.elapsed
        }

    def _squeue(self, call):
        nodes = call.words[-1].partition("=")[2].split(",")
        return "".join(f"{job} (ada, 1:00 left)\n" for job, node in self._jobs().items() if node in nodes)

    def _nodes(self, _):
        states = {
            n: "MIXED+DRAIN" if n in self._jobs().values() else "IDLE+DRAIN" for n in ("n1", "n2", "n3")
        }
        return node_listing(
            **{n: (state + "+NOT_RESPONDING" * (n in self.dead), REASON) for n, state in states.items()}
        )

    def _update(self, call):
        self.running = {
            job: node for job, node in self.running.items() if f"NodeName={node}" not in call.words
        }

    def _scancel(self, call):
        # A job takes its time to end, and a dead node never says that it did.
        ending = [job for job in call.words[1:] if self.running.get(job) not in self.dead]
        self.ends_at |= dict.fromkeys(ending, self.host.clock.elapsed + 40)

    def vacate(self, seconds_left, kill=False, **options):
        deadline = self.host.clock.START + seconds_left
        return self.host.run_module(
            slurmwright_wait_for_jobs, nodes=["n1", "n2"], deadline=deadline, kill=kill, **options
        )

    def harm(self):
        return self.host.programs.ran("scancel") + self.host.programs.ran("scontrol update")


@pytest.fixture
def cluster(host):
    return Cluster(host)


@pytest.mark.parametrize("kill", [False, True])
def test_jobs_that_end_in_time_are_only_waited_for(host, cluster, kill):
    cluster.ends_at = {"11": 3, "12": 7}
    result = cluster.vacate(100, kill)
    assert (result["changed"], result["is_over"], result["warnings"]) == (False, True, [])
    assert (host.clock.elapsed, cluster.harm()) == (7, [])


def test_before_the_deadline_it_reports_back_and_kills_nothing(host, cluster):
    result = cluster.vacate(31, kill=True, is_for_good=True)
    assert (result["failed"], result["changed"], result["is_over"]) == (False, False, False)
    assert result["jobs"] == ["11 (ada, 1:00 left)", "12 (ada, 1:00 left)"]
    assert (host.clock.elapsed, cluster.harm()) == (30, [])


def test_at_the_deadline_it_fails_and_names_the_jobs(host, cluster):
    result = cluster.vacate(10, is_for_good=True)
    assert (result["failed"], result["is_over"]) == (True, True)
    assert (
        "still run there: 11 (ada, 1:00 left), 12 (ada, 1:00 left). The nodes stay drained" in result["msg"]
    )
    assert (host.clock.elapsed, cluster.harm()) == (10, [])


@pytest.mark.parametrize("kill", [False, True])
def test_a_silent_controller_is_not_an_empty_node(host, cluster, kill):
    host.programs.script("squeue", fails("Unable to contact slurm controller"))
    assert cluster.vacate(100, kill)["is_over"] is False
    result = cluster.vacate(0, kill)
    assert result["failed"]
    assert "slurmctld does not answer" in result["msg"]
    assert cluster.harm() == []


def test_when_asked_it_cancels_just_the_jobs_on_these_nodes(host, cluster):
    cluster.waiting = "21 n1\n"
    result = cluster.vacate(0, kill=True)
    assert (result["failed"], result["changed"], result["is_over"]) == (False, True, True)
    assert result["warnings"] == [
        "Cancelled, as slurm_kill_jobs asks: 11 (ada, 1:00 left), 12 (ada, 1:00 left)"
    ]
    assert (host.clock.elapsed, cluster.harm()) == (40, ["scancel 11 12"])


@pytest.mark.parametrize(("dead", "seconds"), [(["n2"], 40), (["n1", "n2"], 60)])
def test_only_a_node_that_cannot_end_its_job_is_set_down(host, cluster, dead, seconds):
    cluster.dead = set(dead)
    assert not cluster.vacate(0, kill=True)["failed"]
    assert cluster.harm()[1:] == [
        f"scontrol update NodeName={name} State=DOWN Reason={REASON}" for name in dead
    ]
    assert host.clock.elapsed == seconds


def test_a_job_that_outlasts_all_fails_the_task(host, cluster):
    host.programs.script("scancel", fails())
    host.programs.script("scontrol update", fails())
    assert "still run there: 11" in cluster.vacate(0, kill=True)["msg"]


def test_a_controller_that_falls_silent_during_the_kill_is_reported(host, cluster):
    def fall_silent(_):
        host.programs.script("squeue", fails())
        host.programs.script("scontrol", fails())

    host.programs.script("scancel", fall_silent)
    assert "slurmctld does not answer" in cluster.vacate(0, kill=True)["msg"]


@pytest.mark.parametrize(
    ("waiting", "kill", "harm"),
    [
        ("21 n[2-3]\n22 n3\n23 \n24_[1-9%2] n1\n", True, ["scancel 21 24_[1-9]"]),
        ("22 n3\n23 \n", True, []),
        ("21 n1\n", False, []),
    ],
)
def test_a_removal_that_may_kill_also_cancels_the_jobs_that_wait_for_the_node(
    host, cluster, waiting, kill, harm
):
    cluster.running, cluster.waiting = {}, waiting
    host.programs.script("scontrol show hostnames", lambda call: call.words[3].replace("n[2-3]", "n2\nn3"))
    assert cluster.vacate(0, kill, is_for_good=True)["changed"] is bool(harm)
    assert cluster.harm() == harm


def test_a_waiting_job_that_could_not_be_cancelled_is_not_called_cancelled(host, cluster):
    cluster.running, cluster.waiting = {}, "21 n1\n"
    host.programs.script("scontrol show hostnames n1", "n1\n")
    host.programs.script("scancel", fails("Unable to contact slurm controller"))
    result = cluster.vacate(0, kill=True, is_for_good=True)
    assert "were not all cancelled: Unable to contact" in result["msg"]
    assert result["warnings"] == []


def test_running_and_waiting_jobs_that_were_cancelled_are_all_named(host, cluster):
    cluster.running, cluster.waiting = {"11": "n1"}, "21 n1\n"
    host.programs.script("scontrol show hostnames n1", "n1\n")
    (warning,) = cluster.vacate(0, kill=True, is_for_good=True)["warnings"]
    assert warning.endswith(": 11 (ada, 1:00 left), 21")


@pytest.mark.parametrize("command", ["squeue --all --noheader --format=%i %n", "scontrol show hostnames"])
def test_waiting_jobs_that_cannot_be_read_fail_the_removal(host, cluster, command):
    cluster.running, cluster.waiting = {}, "21 n1\n"
    host.programs.script(command, fails("Unable to contact slurm controller"))
    assert (
        "were not all cancelled: Unable to contact" in cluster.vacate(0, kill=True, is_for_good=True)["msg"]
    )
