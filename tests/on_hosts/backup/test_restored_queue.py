"""What a restore does to a backup's jobs before any real slurmctld sees them."""

from pathlib import Path
from types import SimpleNamespace

import pytest
from ansible.module_utils._slurmwright.backup import restored_queue
from ansible.module_utils._slurmwright.backup.restored_queue import SinceTheBackup
from ansible.module_utils._slurmwright.jobs import Job
from ansible.module_utils._slurmwright.rehearsal import sandbox
from ansible.module_utils._slurmwright.rehearsal.trial_slurmctld import Rejected
from ansible.module_utils._slurmwright.system import Refused


class Trial:
    """A slurmctld on files that say how it takes the state: `good`, `lossy` or `bad`."""

    def __init__(self, folder, files, _):
        self.files, self.state_folder = dict(files), Path(folder)

    def give_scripts_to(self, _):
        pass

    def start(self, *options):
        assert options == ("-R",)
        if "bad" in self.files["slurm.conf"]:
            raise Rejected("fatal: bad")

    def has_lost_no_job(self):
        return "lossy" not in self.files["slurm.conf"]

    def stop(self, must_save=False):
        if must_save:
            self.state_folder.mkdir(exist_ok=True)
            (self.state_folder / "job_state").write_text(self.files["slurm.conf"])


class Queue:
    def __init__(self, host, patch):
        self.jobs, self.obeys, self._host = {}, True, host
        host.mkdir("/var/tmp")
        host.write("/unpacked/job_state", "old")
        host.programs.script("scontrol", self._orders)
        host.programs.script("scontrol show config", "NEXT_JOB_ID = 20\nMaxJobId = 60000000\n")
        host.programs.script(
            "scancel",
            lambda call: [self.jobs[name].update(State="CANCELLED") for name in call.words[1:]] and "",
        )
        patch.setattr(restored_queue, "Trial", Trial)
        patch.setattr(
            restored_queue.jobs,
            "read",
            lambda _: {name: Job(dict(fields)) for name, fields in self.jobs.items()},
        )
        patch.setattr(restored_queue, "read_queue", lambda: dict.fromkeys(self.jobs, 100))
        patch.setattr(sandbox, "apart", lambda _, work: work())

    def add(self, name, state, **fields):
        usual = {"JobID": name, "JobArrayID": name, "UserName": "ada", "PriorityLong": "5", "Requeue": "0"}
        self.jobs[name] = usual | {"State": state, "Dependency": ""} | fields

    def _orders(self, call):
        for verb, target, *rest in (line.split() for line in call.stdin.splitlines() if self.obeys):
            job = self.jobs[target.removeprefix("JobId=")]
            if verb == "update":
                job.update([rest[0].split("=")])
            elif verb == "uhold" or job["Requeue"] == "1":
                job.update(State="PENDING", PriorityLong="0", HeldBy=verb)

    def settle(self, *texts, seconds=0, running=(), unasked=(), ended=(), highest=0):
        since = SinceTheBackup(seconds, set(running), set(unasked), dict(ended), highest)
        return restored_queue.settle(
            Path("/unpacked"), [{"slurm.conf": text} for text in texts or ["good"]], None, since
        )


@pytest.fixture
def queue(host, monkeypatch):
    return Queue(host, monkeypatch)


def test_each_job_is_dropped_held_or_left_to_run_but_none_may_start(host, queue):
    for name, state in enumerate(["PENDING", "RUNNING", "RUNNING", "PENDING", "RUNNING", "COMPLETED"], 1):
        queue.add(str(name), state, Requeue="1" if name == 3 else "0")
    queue.add("7", "PENDING", PriorityLong="0")
    queue.add("8", "PENDING", JobArrayID="8_[2-9]")
    settled = queue.settle(running=["3"], ended=dict.fromkeys("4568", True))
    assert [job.id for job in settled.held] == ["1", "2", "8"]
    assert [job.id for job in settled.dropped] == ["4", "5"]
    states = {name: (job["State"], job.get("HeldBy")) for name, job in queue.jobs.items()}
    assert states == {
        **{"1": ("PENDING", "uhold"), "2": ("PENDING", "requeuehold"), "3": ("RUNNING", None)},
        **{"4": ("CANCELLED", None), "5": ("CANCELLED", None), "6": ("COMPLETED", None)},
        **{"7": ("PENDING", None), "8": ("PENDING", "uhold")},
    }
    assert queue.jobs["3"]["Requeue"] == "0"
    assert settled.queue == dict.fromkeys("1345678", 100) | {"2": host.clock.time()}


@pytest.mark.parametrize(
    ("line", "enforced"),
    [
        ("", "nojobs"),
        ("AccountingStorageEnforce=none\n", "nojobs"),
        ("accountingstorageenforce=qos,safe\n", "qos,safe,nojobs"),
    ],
)
def test_the_trial_makes_no_job_records(host, queue, line, enforced):
    queue.settle(f"{line}AccountingStorageType=accounting_storage/slurmdbd\n")
    assert host.read("/unpacked/job_state").split()[1:-1] == [f"AccountingStorageEnforce={enforced}"]


def test_the_state_stays_as_it_was_if_a_job_could_still_start(host, queue):
    queue.add("1", "PENDING")
    queue.obeys = False
    with pytest.raises(Refused, match=r"Slurm does not hold 1 \(ada, pending\)"):
        queue.settle()
    assert host.read("/unpacked/job_state") == "old"


@pytest.mark.parametrize(
    ("since", "first_id"),
    [
        ({}, 10_020),
        ({"seconds": -5, "highest": 700}, 10_700),
        ({"seconds": 86400}, 874_020),
        ({"seconds": 1e9}, 10_000_020),
        ({"highest": 59_999_000}, 59_999_999),
    ],
)
def test_new_ids_start_above_all_that_may_have_been_used(host, queue, since, first_id):
    assert queue.settle("good\nFirstJobId=1\n", **since).first_id == first_id
    assert host.read("/unpacked/job_state").split() == ["good", f"FirstJobId={first_id}"]
    assert host.access("/unpacked/job_state") == "root:root 600"


@pytest.mark.parametrize(
    ("texts", "used"),
    [(["bad", "lossy", "good", "good too"], "good"), (["lossy", "lossy too", "bad"], "lossy")],
)
def test_it_takes_the_first_files_that_lose_no_job(host, queue, texts, used):
    queue.settle(*texts)
    assert host.read("/unpacked/job_state").partition("First")[0] == used


def test_files_on_which_no_slurmctld_starts_stop_the_restore(queue):
    with pytest.raises(Refused, match="its queue was not put in place: fatal: bad"):
        queue.settle("bad")


def test_a_job_on_a_node_that_did_not_answer_is_not_killed_and_one_being_requeued_is_held(host, queue):
    host.programs.script("scontrol show hostnames", lambda call: call.words[-1].replace(",", "\n"))
    queue.add("1", "RUNNING", NodeList="n1,n2", Requeue="1")
    queue.add("2", "RUNNING", NodeList="n1")
    queue.add("3", "COMPLETING")
    assert [job.id for job in queue.settle(unasked=["n2"]).held] == ["2"]
    assert [queue.jobs["1"][field] for field in ("State", "Requeue")] == ["RUNNING", "0"]
    assert queue.jobs["3"]["HeldBy"] == "uhold"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("afterok:1(unfulfilled)", ""),
        ("afterok:1(unfulfilled),afterok:2(unfulfilled),singleton(unfulfilled)", "afterok:2,singleton"),
        ("afterok:2(unfulfilled)?afterok:1(unfulfilled)", ""),
        ("afterok:2(unfulfilled)", "afterok:2(unfulfilled)"),
        ("afterok:11(unfulfilled)", "afterok:11(unfulfilled)"),
    ],
)
def test_a_job_no_longer_waits_for_one_that_has_succeeded_since(queue, before, after):
    queue.add("1", "RUNNING")
    queue.add("2", "RUNNING")
    queue.add("3", "PENDING", Dependency=before)
    queue.settle(ended={"1": True, "2": False})
    assert queue.jobs["3"]["Dependency"] == after


@pytest.mark.parametrize(("purged_after", "left", "waited"), [(12, [], 12), (99, ["1"], 41)])
def test_the_state_is_taken_once_slurm_has_forgotten_the_ended_jobs(
    host, queue, monkeypatch, purged_after, left, waited
):
    def sleep(seconds):
        host.clock.sleep(seconds)
        if host.clock.elapsed >= purged_after:
            del queue.jobs["1"]

    monkeypatch.setattr(restored_queue, "time", SimpleNamespace(sleep=sleep, monotonic=host.clock.monotonic))
    queue.add("1", "RUNNING")
    settled = queue.settle("good\nMinJobAge=300\nNodeName=n1\n", ended={"1": True})
    assert ([job.id for job in settled.not_forgotten], host.clock.elapsed) == (left, waited)
    assert host.read("/unpacked/job_state").split()[:4] == [
        "good",
        "NodeName=n1",
        "State=CLOUD",
        "MinJobAge=2",
    ]
