import json
from copy import copy

import pytest
from ansible.module_utils._slurmwright import daemon_logs, slurm
from ansible.module_utils._slurmwright.change import journal

from clusterkit import Node, refused
from hostkit import Answer, fails
from library import slurmwright_daemon_log, slurmwright_verify_nodes
from roles.admit.library import slurmwright_admit_nodes
from slurmwright._slurm import drain_reasons

RAN, FAILED, NOT_RUN = ({"status": status, "detail": "job"} for status in ("ran", "failed", "not run"))
OFF = {"status": "not run", "detail": "slurm_test_jobs is false"}


def verify(host, **given):
    usual = {"nodes": ["n1", "n2"], "timeout": 5, "test_jobs": True, "drained_before": {}, "ends": "change"}
    return host.run_module(
        slurmwright_verify_nodes, **{k: v for k, v in (usual | given).items() if v is not None}
    )


def admit(host, **given):
    usual = {
        "nodes": ["n1", "n2"],
        "lifts": [drain_reasons.NEW],
        "unwell": {},
        "timeout": 5,
        "test_jobs": True,
    }
    return host.run_module(slurmwright_admit_nodes, **usual | given)


def open_change(**witnesses):
    journal.save({"format": 1, "id": "a", "witnesses": witnesses or {"n1": "old", "n2": "old"}})


def states(cluster):
    return [f"{node.state} {node.reason}".strip() for node in cluster.nodes.values()]


def test_a_healthy_cluster_is_tested_and_not_changed(host, cluster):
    assert verify(host) == {
        **dict.fromkeys(["changed", "failed", "must_roll_back"], False),
        **{"faults": {}, "out_of_service": {}, "notes": [], "controller_log": [], "warnings": []},
        "is_change_good": True,
        "test_jobs": {"n1": RAN, "n2": RAN},
    }


def test_a_good_change_stays_open(host, cluster):
    open_change()
    cluster.nodes["n1"].reason = "of a drain that has ended"
    result = verify(host, nodes=[])
    assert (result["is_change_good"], result["must_roll_back"]) == (True, False)
    assert result["test_jobs"] == {"n1": RAN, "n2": RAN}
    assert journal.load()


@pytest.mark.parametrize(
    ("failing", "before", "is_good"),
    [
        (["n2"], {"n1": RAN, "n2": RAN}, False),
        (["n2"], {"n1": RAN, "n2": FAILED}, True),
        (["n2"], {"n1": RAN, "n2": NOT_RUN}, True),
        (["n2"], {}, True),
        (["n1", "n2"], {}, False),
        (["n1", "n2"], {"n1": NOT_RUN, "n2": FAILED}, False),
        (["n1", "n2"], {"n1": FAILED, "n2": FAILED}, True),
    ],
)
def test_a_change_is_blamed_only_for_what_it_broke(host, cluster, failing, before, is_good):
    open_change()
    cluster.trouble = {name: [fails("no")] for name in failing}
    result = verify(host, jobs_before=before)
    assert (result["is_change_good"], result["must_roll_back"]) == (is_good, not is_good)
    assert result["faults"] == dict.fromkeys(failing, "a test job failed: no")
    assert result["controller_log"] == ["slurmctld: error: one"]
    assert states(cluster) == ["IDLE", "IDLE"]


def test_verify_alone_has_no_change_to_roll_back(host, cluster):
    open_change()
    cluster.trouble = {name: [fails()] for name in cluster.nodes}
    result = verify(host, ends=None)
    assert (result["is_change_good"], result["must_roll_back"]) == (False, False)


def test_a_lost_witness_ends_the_change_with_no_job(host, cluster):
    open_change()
    cluster.closed["n2"] = "refused"
    host.write("/ctld.log", "error: two\n")
    result = verify(host, log_file="/ctld.log")
    assert (result["must_roll_back"], list(result["faults"]), cluster.jobs) == (True, ["n2"], [])
    assert result["controller_log"] == ["error: two", "slurmctld: error: one"]
    assert host.programs.ran("journalctl")[0].endswith("--unit=slurmctld")


def test_a_silent_node_that_is_no_witness_does_not(host, cluster):
    open_change(n1="old")
    cluster.nodes["n2"].state = "IDLE*"
    result = verify(host)
    assert (result["is_change_good"], list(result["faults"]), result["test_jobs"]) == (
        True,
        ["n2"],
        {"n1": RAN},
    )


@pytest.mark.parametrize(
    ("version", "ends", "faults"),
    [("23.11.1", "change", ["n1"]), ("23.02.1", "change", []), ("24.05.1", "rollback", [])],
)
def test_from_23_11_on_a_slurmd_must_have_started_anew(host, cluster, version, ends, faults):
    open_change(n1=Node().started)
    host.programs.script("scontrol --version", f"slurm {version}")
    assert list(verify(host, ends=ends)["faults"]) == faults


def test_on_a_new_cluster_a_node_whose_job_fails_is_drained(host, cluster):
    assert not verify(host, failed_reason=drain_reasons.NEW)["changed"]
    cluster.trouble["n2"] = [fails()]
    result = verify(host, failed_reason=drain_reasons.NEW)
    assert (result["changed"], states(cluster)) == (True, ["IDLE", f"IDLE+DRAIN {drain_reasons.NEW}"])
    assert result["out_of_service"] == {
        "n2": {"state": f"DRAIN+IDLE ({drain_reasons.NEW})", "reason": drain_reasons.NEW, "is_broken": True}
    }


@pytest.mark.parametrize(
    ("failing", "is_in_a_change", "drained"),
    [(["n2"], False, ["n2"]), (["n1", "n2"], False, []), (["n2"], True, [])],
)
def test_a_node_whose_cuda_fails_is_drained_if_it_works_elsewhere(
    host, cluster, failing, is_in_a_change, drained
):
    cluster.nodes = {"n1": Node(gres="gpu:1"), "n2": Node(gres="gpu:2")}
    for name in failing:
        report = {"node": name, "given": 1, "results": [{"error": "cuInit answers 802"}]}
        cluster.trouble[name] = [Answer(json.dumps(report))]
    if is_in_a_change:
        open_change()
    result = verify(host, cuda_reason="hardware: ", jobs_before={"n1": RAN, "n2": RAN})
    assert (list(result["faults"]), result["changed"]) == (failing, bool(drained))
    reasons = {name: node.reason for name, node in cluster.nodes.items() if "DRAIN" in node.state}
    assert reasons == dict.fromkeys(drained, "hardware: CUDA does not start: cuInit answers 802")


@pytest.mark.parametrize("stale_reason", ["", "new fan", "Low CPUs"])
def test_a_roll_back_resumes_a_node_whose_registration_was_refused(host, cluster, stale_reason):
    open_change()
    cluster.nodes = {name: Node("IDLE+DRAIN+INVALID_REG", stale_reason) for name in ("n1", "n2")}
    cluster.nodes["n2"].reason = "bad DIMM"
    before = {"n2": "bad DIMM"}
    assert verify(host, drained_before=before)["must_roll_back"]
    assert cluster.nodes["n1"].reason == (
        "Invalid registration" if stale_reason == "new fan" else stale_reason
    )
    for node in cluster.nodes.values():
        node.state = "IDLE+DRAIN"
    result = verify(host, ends="rollback", test_jobs=False, drained_before=before)
    assert states(cluster) == ["IDLE", "IDLE+DRAIN bad DIMM"]
    assert result["notes"] == ["Resumed, now that its configuration is right: n1"]
    assert (journal.load(), result["test_jobs"], cluster.jobs) == (None, {"n1": OFF, "n2": OFF}, [])


@pytest.mark.parametrize(
    ("node", "before", "ends", "after"),
    [
        (Node("IDLE+DRAIN", "Low RealMemory"), {}, "change", "IDLE"),
        (Node("DOWN+DRAIN", "Low RealMemory"), {}, "change", "IDLE"),
        (Node("IDLE+DRAIN", "Low RealMemory"), {"n2": "new fan"}, "change", "IDLE+DRAIN new fan"),
        (Node("IDLE+DRAIN", "Low CPUs"), {"n2": "Low CPUs"}, "change", None),
        (Node("IDLE+DRAIN", "Low CPUs"), {"n2": ""}, "change", None),
        (Node("IDLE+DRAIN", "Prolog error"), {}, "change", None),
        (Node("IDLE+DRAIN", "Prolog error"), {}, "rollback", "IDLE"),
        (Node("IDLE+DRAIN", "Some new words", by="slurm"), {}, "rollback", "IDLE"),
        (Node("IDLE+DRAIN", "new fan"), {}, "rollback", None),
    ],
)
def test_only_drains_that_the_change_caused_are_undone(host, cluster, node, before, ends, after):
    cluster.nodes["n2"] = copy(node)
    as_it_was = states(cluster)[1]
    result = verify(host, drained_before=before, ends=ends)
    assert (states(cluster)[1], result["changed"]) == (after or as_it_was, after is not None)
    assert result["test_jobs"]["n2"]["status"] == ("ran" if after == "IDLE" else "not run")


@pytest.mark.parametrize(
    ("reason", "is_broken"),
    [
        *(
            (reason, True)
            for reason in (
                drain_reasons.NEW,
                drain_reasons.HARDWARE,
                drain_reasons.HEALTH,
                drain_reasons.BEHIND,
                "",
            )
        ),
        *(
            (reason, True)
            for reason in ("Kill task failed", "Not responding", "NHC: no /data", "Low TmpDisk")
        ),
        *(
            (reason, False)
            for reason in (drain_reasons.MAINTENANCE, drain_reasons.REMOVAL, "new fan", "was Prolog error")
        ),
    ],
)
def test_an_admins_drain_is_no_fault(cluster, reason, is_broken):
    cluster.nodes = {"n1": Node("IDLE+DRAIN", reason), "n2": Node("IDLE", reason)}
    assert [node.is_broken for node in slurm.node_states().values()] == [is_broken, False]


@pytest.fixture
def new(cluster):
    cluster.nodes = {name: Node("IDLE+DRAIN", drain_reasons.NEW) for name in ("n1", "n2")}


@pytest.mark.usefixtures("new")
class TestAdmission:
    def test_nodes_whose_jobs_ran_are_let_in(self, host, cluster):
        assert admit(host, unwell={"n1": "", "n2": ""}) == {
            **{"changed": True, "failed": False, "warnings": [], "controller_log": []},
            **{"faults": {}, "out_of_service": {}, "let_in": ["n1", "n2"]},
            "test_jobs": {"n1": RAN, "n2": RAN},
        }

    @pytest.mark.parametrize(
        ("answer", "fault"),
        [
            (fails("no"), "a test job failed: no. It stays drained."),
            (
                refused("Invalid account"),
                "no test job ran, since the cluster's access rules keep the user slurm out "
                "(Unable to allocate resources: Invalid account). It stays drained. "
                "Run this again later, or resume it untested with -e slurm_test_jobs=false.",
            ),
        ],
    )
    def test_only_a_job_that_ran_lets_a_node_in(self, host, cluster, answer, fault):
        cluster.trouble["n2"] = [answer]
        result = admit(host)
        assert (result["faults"], result["let_in"]) == ({"n2": fault}, ["n1"])
        assert states(cluster) == ["IDLE", f"IDLE+DRAIN {drain_reasons.NEW}"]

    def test_a_sick_or_silent_node_is_never_resumed(self, host, cluster):
        cluster.closed["n2"] = "refused"
        host.write("/ctld.log", "error: two\n")
        result = admit(host, unwell={"n1": "/data is gone"}, log_file="/ctld.log")
        assert result["faults"] == {
            "n1": "its health check fails: /data is gone. It stays drained.",
            "n2": "its slurmd does not answer: refused. It stays drained.",
        }
        assert (result["changed"], host.programs.ran("scontrol update")) == (False, [])
        assert result["controller_log"] == ["error: two", "slurmctld: error: one"]
        assert host.programs.ran("journalctl")[0].endswith("--unit=slurmctld")

    def test_a_sick_node_goes_to_the_health_check_if_its_reason_is_handed_over(self, host, cluster):
        cluster.nodes["n1"].reason = drain_reasons.MIG
        unwell = dict.fromkeys(["n1", "n2"], "Xid 79")
        admit(host, unwell=unwell, hands_over={drain_reasons.MIG: drain_reasons.HEALTH})
        assert states(cluster) == [
            f"IDLE+DRAIN {drain_reasons.HEALTH}Xid 79",
            f"IDLE+DRAIN {drain_reasons.NEW}",
        ]

    @pytest.mark.parametrize("test_jobs", [True, False])
    def test_an_admins_drain_stays(self, host, cluster, test_jobs):
        cluster.nodes["n2"].reason = "new fan"
        result = admit(host, test_jobs=test_jobs)
        assert (result["faults"], result["let_in"], states(cluster)) == (
            {},
            ["n1"],
            ["IDLE", "IDLE+DRAIN new fan"],
        )
        assert result["test_jobs"]["n1"] == (RAN if test_jobs else OFF)

    def test_a_node_that_someone_has_resumed_is_tested_and_not_drained(self, host, cluster):
        cluster.nodes["n2"].state = "IDLE"
        cluster.trouble["n2"] = [fails("no")]
        assert admit(host)["faults"] == {"n2": "a test job failed: no"}
        assert cluster.nodes["n2"].state == "IDLE"

    def test_a_refused_resume_is_a_fault(self, host):
        host.programs.script("scontrol update", fails("no"))
        result = admit(host, test_jobs=False, unwell={"n2": "no /data"})
        assert result["faults"]["n2"].startswith("its health check fails")
        assert (result["faults"]["n1"], result["let_in"]) == (
            "Slurm would not resume it: no. It stays drained.",
            [],
        )


def test_the_log_gives_each_complaint_once(host):
    lines = [
        *(f"error: {number}" for number in range(5)),
        "FATAL: x",
        "fine",
        "error: Zero Bytes were transmitted",
    ]
    host.write("/d.log", "".join(f"[2027-01-15T07:00:00.1] {line}\n" for line in lines))
    host.programs.script(
        "journalctl --no-pager --quiet --output=cat --lines=60 --unit=slurmd",
        "slurmd: FATAL: x\nslurmd: error:\nslurmd: fine\n",
    )
    result = host.run_module(slurmwright_daemon_log, check_mode=True, name="slurmd", log_file="/d.log")
    assert [line.partition("] ")[2] for line in result["lines"]] == [*lines[2:5], "FATAL: x"]
    assert result["changed"] is False


def test_a_log_with_no_complaint_gives_its_last_lines(host):
    host.write("/d.log", b"error: long ago\n" + b"\n" * 40_000 + b"a\xff\n")
    host.programs.script("journalctl", " b \n\n")
    assert daemon_logs.last_words("slurmd", "/d.log") == ["a\ufffd", "b"]
    assert daemon_logs.last_words("slurmd", "/absent") == ["b"]
