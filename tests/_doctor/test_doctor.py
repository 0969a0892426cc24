import pytest

from builders import built, inventory, probe
from slurmwright._base.faults import Report
from slurmwright._cluster.examination import open_case
from slurmwright._doctor.diagnosis import diagnose
from slurmwright._run.read_site import read_site

HOSTS = ("head", "n1", "n2")
RAN = {"status": "ran", "detail": "job"}


def exam(stopped=None):
    daemons = ("munge", "slurmctld", "slurmd")
    return {
        "daemons": {name: {"is_active": name != stopped, "is_behind": False} for name in daemons},
        **{"key": "a", "munged_holds_key": True, "health": "", "listening": []},
        **{"addresses": {}, "closed": {}, "config": {}, "backup_failure": None, "has_purge_failed": False},
        "people_faults": [],
    }


def examine(tried=None, exams=None, limit=HOSTS, live=None, **options):
    probes = built(live=live)
    results = {host: probe(host, number, probes[host]) for number, host in enumerate(HOSTS, 1)}
    case = open_case(
        read_site(inventory(**options), None, Report()),
        {host: result for host, result in results.items() if host in limit or host == "head"},
        set(limit),
        {host: exam() for host in limit} | (exams or {}),
    )
    return diagnose(case, tried or {"test_jobs": dict.fromkeys(diagnose(case, {})["nodes_to_try"], RAN)})


def kinds(diagnosis):
    return [(finding["kind"], *finding["hosts"]) for finding in diagnosis["report"]["findings"]]


def test_a_healthy_cluster_has_run_a_job_on_each_node():
    assert examine()["text"] == "Examined head,n[1-2], and found no fault.\nA test job ran on n[1-2]."


def test_a_job_that_fails_is_a_finding():
    diagnosis = examine({"test_jobs": {"n1": RAN, "n2": {"status": "failed", "detail": "no TaskProlog"}}})
    assert kinds(diagnosis) == [("job_fails", "n2")]
    assert "no TaskProlog" in diagnosis["text"]


@pytest.mark.parametrize(
    ("given", "tried", "why"),
    [
        ({"exams": {"n2": exam("slurmd")}}, ["n1"], "it has another fault"),
        ({"exams": {"head": exam("slurmctld")}}, [], "the controller has a fault"),
        ({"slurm_test_jobs": False}, [], "slurm_test_jobs is false"),
        ({"limit": ["n1"]}, ["n1"], "it was not examined"),
    ],
)
def test_a_node_that_gets_no_job_is_named_with_the_reason(given, tried, why):
    diagnosis = examine(**given)
    assert diagnosis["nodes_to_try"] == tried
    assert diagnosis["report"]["test_jobs"]["n2"] == {"status": "not run", "detail": why}


@pytest.mark.parametrize(
    ("given", "hosts"),
    [
        ({"limit": []}, ["head"]),
        ({"exams": {"n2": {"unreachable": True}}}, ["n2"]),
        ({"tried": {"msg": "the module failed"}}, ["n1", "n2"]),
    ],
)
def test_what_could_not_be_examined_is_a_finding(given, hosts):
    diagnosis = examine(**given)
    assert kinds(diagnosis) == [("not_examined", *hosts)]
    assert "no fault" not in diagnosis["text"]


def test_hosts_outside_the_limit_are_named():
    assert "Examined n1, and found no fault.\nNot examined: head,n2" in examine(limit=["n1"])["text"]


def test_a_drain_by_slurm_is_a_finding_unless_its_cause_is_one():
    live = {"broken": {"n1": "Epilog error", "n2": "Not responding"}}
    assert kinds(examine(exams={"n2": exam("slurmd")}, live=live)) == [
        ("stopped_daemon", "n2"),
        ("drained", "n1"),
    ]


def test_what_puts_data_or_the_key_at_risk_is_a_finding():
    live = {"restore": "cut short", "departed": {"old": "held", "rotated-out": "other", "n1": "held"}}
    failed = exam() | {"backup_failure": "/mnt is not mounted", "has_purge_failed": True}
    assert kinds(examine(live=live, exams={"head": failed})) == [
        ("key_at_large", "old"),
        ("purge_failed", "head"),
        ("unfinished_restore", "head"),
        ("backup_failed", "head"),
    ]
