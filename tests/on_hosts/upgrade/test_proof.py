"""What decides whether a new controller stays."""

import pytest
from ansible.module_utils._slurmwright.jobs import Job
from ansible.module_utils._slurmwright.rehearsal.trial_slurmctld import Rejected
from ansible.module_utils._slurmwright.system import Refused
from ansible.module_utils._slurmwright.test_jobs import Outcome, Status
from ansible.module_utils._slurmwright.upgrade import controller, record, saved_queue

PLAN = {"state_folder": "/state", "slurmdbd": None, "timeout": 1, "test_jobs": True}
EARLIER = {"1": False, "2": True}
RAN, FAILED, NOT_RUN = (Outcome(status, "why") for status in Status)


@pytest.fixture
def changes(host, monkeypatch):
    for folder in ("/state", record.OLD_STATE):
        host.mkdir(f"{folder}/hash.1/job.1")

    def find(**jobs):
        """Each is like j1="ada RUNNING". With none, the new slurmctld cannot read the state."""

        def read(*_, **__):
            if not jobs:
                raise Rejected("fatal")
            fields = {name[1:]: text.split() for name, text in jobs.items()}
            return {
                job: Job({"JobID": job, "UserName": user, "State": state})
                for job, (user, state) in fields.items()
            }

        monkeypatch.setattr(saved_queue, "_read", read)
        return saved_queue.changes_since(PLAN, EARLIER)

    return find


def test_only_users_jobs_that_came_or_ended_bar_the_way_back(changes):
    assert changes(j1="ada RUNNING", j2="ada COMPLETED", j3="slurm FAILED") == []
    assert changes(j1="ada COMPLETED", j3="bob PENDING", j4="root PENDING", j5="bob FAILED") == [
        "1",
        "3",
        "4",
        "5",
    ]


def test_a_job_that_was_taken_just_before_a_crash_shows_by_its_script(host, changes):
    assert changes() == []
    host.mkdir("/state/hash.7/job.17")
    assert changes() == ["17"]


@pytest.mark.parametrize(
    ("silent", "outcomes", "fault"),
    [
        (["a", "b"], {}, "No node works"),
        (["a"], {"b": RAN}, None),
        ([], {"a": FAILED, "b": NOT_RUN}, "No test job runs"),
        ([], {"a": FAILED, "b": RAN}, None),
        ([], {"a": NOT_RUN, "b": NOT_RUN}, None),
    ],
)
def test_the_controller_is_at_fault_only_if_no_node_works(monkeypatch, silent, outcomes, fault):
    tried = []
    answer = dict.fromkeys("ab"), dict.fromkeys(silent, "it is silent")
    monkeypatch.setattr(controller.registration, "wait_for", lambda *_, **__: answer)
    monkeypatch.setattr(controller.test_jobs, "try_nodes", lambda nodes: tried.extend(nodes) or outcomes)
    if fault:
        with pytest.raises(Refused, match=fault):
            controller._prove(PLAN, ["a", "b"])
    else:
        controller._prove(PLAN, ["a", "b"])
    assert tried == list(outcomes)
