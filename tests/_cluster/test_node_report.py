from builders import built, plan
from slurmwright._cluster.node_report import not_run, report_nodes
from slurmwright._slurm import drain_reasons

RAN, FAILED = {"status": "ran", "detail": "GPU job"}, {"status": "failed", "detail": "no"}


def result(**given):
    return {"test_jobs": {}, "faults": {}, "out_of_service": {}, "controller_log": []} | given


def drained(reason, is_broken):
    return {"state": f"DRAIN ({reason})", "reason": reason, "is_broken": is_broken}


def test_every_node_is_accounted_for():
    verified = result(
        test_jobs={"n1": RAN, "n2": FAILED, "n3": not_run("it is full")},
        faults={"n2": "no", "n4": "it is silent"},
        notes=["A note."],
        controller_log=["error"],
    )
    admitted = result(test_jobs={"n5": RAN, "n6": not_run("it is off")}, let_in=["n5", "n6"])
    expected = [f"n{number}" for number in range(1, 8)]
    assert report_nodes([verified, admitted], expected, {"it is away": ["n1", "n8", "n9"]}) == {
        "lines": [
            "A note.",
            "A test GPU job ran on n[1,5].",
            "No test job ran on n4: it failed an earlier check.",
            "No test job ran on n[8-9]: it is away.",
            "No test job ran on n3: it is full.",
            "No test job ran on n6: it is off.",
            "No test job ran on n7: the run did not get to it.",
            "The test job failed on n2.",
            "Checked and in service: n5",
            "In service with no test job: n6",
        ],
        "faults": {"n2": "no", "n4": "it is silent"},
        "controller_log": ["error"],
    }


def test_only_a_fault_on_a_node_that_the_run_reached_fails_it():
    out = {
        "n1": drained("new fan", False),
        "n2": drained("Epilog error", True),
        "n3": drained(drain_reasons.HEALTH, True),
        "n4": drained(drain_reasons.HARDWARE, True),
        "n5": drained("Not responding", True),
    }
    report = report_nodes([result(), result(out_of_service=out)], ["n1", "n2", "n3", "n4"], {})
    assert list(report["faults"]) == ["n2", "n3", "n4"]
    for node, fix in {"n2": "State=RESUME", "n3": "by itself", "n4": "run site.yml"}.items():
        assert fix in report["faults"][node]
    assert "No test job ran on n1: it is out of service (new fan)." in report["lines"]
    assert "Out of service: n5, DRAIN (Not responding)" in report["lines"]


def test_check_mode_claims_no_test():
    report = report_nodes([{"skipped": True}, {}], ["n1"], {})
    assert (report["lines"], report["faults"]) == (["No test job ran: this is check mode."], {})


def test_a_run_answers_only_for_the_nodes_that_it_visits():
    made = plan("cluster", built(), down=["n2"])["verify"]
    assert (made["nodes"], made["expected"], made["unvisited"]["it cannot be reached"]) == (
        ["n1"],
        ["n1"],
        ["n2"],
    )
    assert (made["tests_before"], made["failed_reason"]) == (True, None)
    assert plan("cluster", built(), outside=["n1"])["verify"]["unvisited"]["it is outside --limit"] == ["n1"]
    assert plan("cluster")["verify"]["failed_reason"] == drain_reasons.NEW
