import os

import pytest
from ansible.module_utils._slurmwright import mail
from ansible.module_utils._slurmwright.reports import job_facts, job_report, monitor
from ansible.module_utils._slurmwright.system import Refused

from hostkit import fails
from reportkit import NOW, node, pending, queued, recorded


def said(job="7"):
    return " ".join(" ".join(job_report.describe(job_facts.read_report(job))).split())


def step(name, megabytes, start=0, end=600, **fields):
    used = f"cpu=00:10:00,mem={megabytes * 2**20}"
    return recorded(f"7.{name}", TRESUsageInTot=used, Start=NOW - 600 + start, End=NOW - 600 + end, **fields)


def test_steps_that_overlap_share_the_memory_and_others_do_not(answers):
    answers.records = [
        recorded(),
        step("batch", 24),
        step(0, 1000, 0, 99),
        step(1, 1000, 50, 200),
        step(2, 1500, 300),
    ]
    assert "50% 4.0 of 8 busy" in said()
    assert "It used 2G of its 16G of memory. --mem=3G would do." in said()


def test_a_job_that_was_cut_short_is_not_told_to_ask_for_less(answers):
    answers.records = [recorded(State="TIMEOUT"), step("batch", 24)]
    assert "It reached its time limit of 1 h" in said()
    assert "--mem" not in said()


def test_a_job_with_no_figures_is_not_called_idle(answers):
    answers.records = [recorded()]
    assert "CPU not measured Memory not measured" in said()


@pytest.mark.parametrize(
    ("percents", "samples", "advice"),
    [
        ([90, 0], 30, "It left n1 GPU 1 idle. Ask for 1 GPU"),
        ([0, 0.5], 30, "It left n1 GPU 0, n1 GPU 1 idle. Check that the program was built for CUDA"),
        ([90, 12], 30, "It kept n1 GPU 1 waiting most of the time"),
        ([90, None], 30, "n1 GPU 1 not measured"),
        ([90], 30, "For 1 GPU there are no figures"),
        ([90, 0], 2, "The GPU figures cover only 40 s of the run"),
    ],
)
def test_advice_on_gpus(answers, monkeypatch, percents, samples, advice):
    answers.queue = [queued()]
    card = {"node": "n1", "type": "a100", "uuid": "", "samples": samples, "peak_memory_mb": 1, "memory_mb": 9}
    gpus = [card | {"gpu": number, "percent": percent} for number, percent in enumerate(percents)]
    monkeypatch.setattr(monitor, "is_on", lambda: True)
    monkeypatch.setattr(
        monitor, "ask", lambda **_: {"gpus": gpus, "cpu_seconds": None, "peak_memory_mb": None}
    )
    assert advice in said()
    assert ("idle" in said()) == ("idle" in advice)


@pytest.mark.parametrize(
    ("shown", "cause"),
    [
        ("768", "exit code 3."),
        ("3:0", "exit code 3."),
        ("11", "SIGSEGV"),
        ("4021", "could not open its output"),
    ],
)
def test_each_releases_exit_code_is_read(answers, shown, cause):
    answers.queue = [queued(State="FAILED", exit_code=shown)]
    assert cause in said()


def test_sacct_takes_128_off_an_exit_code(answers):
    answers.records = [recorded(State="FAILED", ExitCode="11:0")]
    assert "exit code 11. sacct shows 139 as that too" in said()
    answers.queue = [queued(State="FAILED", exit_code="139:0")]
    assert "exit code 139, which usually means that a program was ended by signal 11" in said()


def test_a_requeued_job_waits_whatever_its_last_record_says(answers):
    answers.queue, answers.records = [pending("BeginTime")], [recorded(State="NODE_FAIL")]
    assert "PENDING" in said()
    assert "earlier runs ended as NODE_FAIL" in said()


def test_the_databases_record_of_anothers_job_is_hidden_too(answers, monkeypatch):
    monkeypatch.setattr(os, "getuid", lambda: 2001)
    answers.records = [recorded(User="bob", UID=2002)]
    assert "of bob" in said()
    answers.config["PrivateData"] = "jobs"
    with pytest.raises(Refused, match="PrivateData hides"):
        said()


def test_without_the_database_the_queue_still_tells(host, answers):
    answers.queue = [queued()]
    host.programs.script("sacct ", fails("Connection refused"))
    assert "The database's figures are missing, since sacct failed: Connection refused" in said()


GPUS_2_OF_3 = "GrpTRES=cpu=N(5),gres/gpu=3(2)"
BUDGET = "GrpTRESMins=gres/gpu=600({}) GrpTRESRunMins=gres/gpu=N({})"


@pytest.mark.parametrize(
    ("reason", "own", "parents", "can_start", "words"),
    [
        ("AssocGrpGRES", "", GPUS_2_OF_3, "yes", "The account school may have 3 GPUs at a time (GrpTRES)"),
        (
            "AssocGrpGRES",
            GPUS_2_OF_3,
            "GrpTRES=gres/gpu=9(2)",
            "yes",
            "The user ada in account vision may have 3",
        ),
        (
            "AssocMaxJobsLimit",
            "MaxJobs=2(2)",
            "MaxJobs=1(2)",
            "yes",
            "may have 2 running jobs at a time (MaxJobs)",
        ),
        (
            "AssocMaxMemPerJob",
            "MaxTRESPJ=mem=8192",
            "",
            "no",
            "at most 8G of memory (MaxTRES). This job asks for 16G",
        ),
        ("AssocGrpGRESMinutes", "", BUDGET.format(540, 0), "no", "Ask for at most --time=0:30:00"),
        (
            "AssocGrpGRESMinutes",
            "",
            BUDGET.format(60, 480),
            "unknown",
            "running jobs may still use 8 GPU hours",
        ),
        ("AssocGrpCpuLimit", "", "GrpTRES=cpu=9(0)", "unknown", "such as whole cores"),
        ("AssocGrpGRES", "", "", "unknown", "Slurm does not show you the numbers"),
        ("JobHeldUser", "", "GrpTRES=gres/gpu=1(0)", "no", "Cancel it and ask for at most 1 GPU"),
        ("Priority", "", "GrpTRES=gres/gpu=1(0)", "no", "may have 1 GPU"),
        ("SomethingNew", "", "", "unknown", "Slurm's reason is SomethingNew"),
    ],
)
def test_the_limit_that_holds_it(answers, reason, own, parents, can_start, words):
    answers.queue = [pending(reason)]
    answers.associate("vision", parent="school")
    answers.associate("vision", own, user="ada")
    answers.associate("school", parents)
    assert words in said()
    assert job_facts.read_report("7").jobs[0].waiting.can_start == can_start
    assert len(job_facts.read_report("7").jobs[0].waiting.limits) <= 1


@pytest.mark.parametrize(("flags", "most"), [("", 1), ("OverPartQOS", None)])
@pytest.mark.parametrize("user", ["ada(2001)", "2001"])
def test_the_first_that_sets_a_limit_wins(host, answers, flags, most, user):
    answers.queue, answers.partition = [pending("Priority")], "PartitionName=main QoS=small"
    host.programs.script("sacctmgr --noheader --parsable2 show qos", f"{flags}|1.000000|\n")
    answers.associate("vision", "GrpTRES=gres/gpu=1(0)")
    for name, limit in (("small", 1), ("normal", 8)):
        users = f"User Limits= 12001={{MaxTRESPU=gres/gpu=0(0)}} {user}={{MaxTRESPU=gres/gpu={limit}(0)}}"
        answers.qos.append(f"QOS={name}(1) GrpTRES=gres/gpu=50(0) Account Limits=No Accounts {users}")
    limits = job_facts.read_report("7").jobs[0].waiting.limits
    assert [(limit.holder, limit.limit) for limit in limits] == [("QOS small", most)] * bool(most)


def test_only_a_reservation_that_the_job_would_run_into_is_named(answers):
    answers.queue, answers.nodes = [pending("Resources")], [node(), node("n2", Gres="(null)")]
    for name, nodes, start in (("soon", "n1", 1860), ("later", "n1", 3700), ("other", "n2", 60)):
        times = f"StartTime={NOW + start} EndTime={NOW + 9000}"
        answers.reservations.append(f"ReservationName={name} {times} Nodes={nodes}")
    assert job_facts.read_report("7").jobs[0].waiting.reservations == ["soon"]
    assert "With --time=0:30:00 or less" in said()


def test_only_the_reservation_that_leaves_too_few_nodes_gives_advice(answers):
    answers.queue, answers.nodes = [pending("Resources", TimeLimit="UNLIMITED")], [node(), node("n2")]
    for name, nodes, start in (("third", "n1", 9000), ("first", "n1", 1860), ("second", "n2", 3660)):
        answers.reservations.append(
            f"ReservationName={name} StartTime={NOW + start} EndTime={NOW + 9900} Nodes={nodes}"
        )
    assert job_facts.read_report("7").jobs[0].advice == [
        "With --time=1:00:00 or less, it could end before second begins."
    ]
    answers.queue = [pending("Reservation", Reservation="third")]
    assert "Yes, by itself. Advice - Wait until that begins" in said()


BUSY = {"GresUsed": "gpu:a100:4(IDX:0-3)"}
SHARDED = node(Gres="gpu:a100:2,shard:a100:8")


@pytest.mark.parametrize(
    ("fields", "nodes", "can_start", "words"),
    [
        ({}, [node(**BUSY)], "yes", "Large enough: 1. With that much unused now: 0."),
        ({}, [node()], "unknown", "something else counts, such as --exclusive"),
        ({"Deadline": NOW + 90}, [node(**BUSY)], "unknown", "its --deadline"),
        ({"tres_alloc": "cpu=1", "tres_per_node": "gres/shard:5"}, [SHARDED], "no", "at most 4 shards"),
        (
            {"tres_alloc": "cpu=1", "tres_per_job": "gres/gpu:6"},
            [node(**BUSY), node("n2")],
            "yes",
            "needs 2 nodes",
        ),
        (
            {"tres_alloc": "gres/gpu=1,gres/gpu:a100=1"},
            [node(**BUSY), node("n2", Gres="gpu:v100:1")],
            "yes",
            "are free: v100",
        ),
    ],
)
def test_it_is_promised_a_start_only_if_the_wait_is_understood(answers, fields, nodes, can_start, words):
    answers.queue, answers.nodes = [pending("Resources", **fields)], nodes
    assert words in said()
    assert job_facts.read_report("7").jobs[0].waiting.can_start == can_start


def test_a_job_that_slurm_refused_did_not_die_of_a_signal(answers):
    answers.queue = [queued(State="FAILED", NodeList="", exit_code="0:1")]
    assert "It never started" in said()


def test_a_card_that_was_used_at_first_and_a_job_from_before_accounting(answers, monkeypatch):
    answers.records = [recorded()]
    card = {"node": "n1", "type": "a100", "uuid": "", "samples": 30, "peak_memory_mb": 1, "memory_mb": 9}
    gpus = [card | {"gpu": 0, "percent": 20, "idle_minutes": 30}, card | {"gpu": 1, "percent": 0}]
    monkeypatch.setattr(monitor, "is_on", lambda: True)
    monkeypatch.setattr(
        monitor, "ask", lambda **_: {"gpus": gpus, "cpu_seconds": None, "peak_memory_mb": None}
    )
    assert "It used n1 GPU 0 at first, but not for the last 30 min" in said()
    assert "Ask for 1 GPU," in said()
    assert "loading" not in said()


ENDED = {"SLURM_JOB_ID": "7", "SLURM_JOB_MAIL_TYPE": "Ended"}


def test_the_mail_waits_for_the_jobs_last_record(host, answers):
    unfinished, finished = [recorded(State="RUNNING", End="Unknown")], [recorded(), step("batch", 512)]
    answer = host.programs.answers_for(["sacct", ""])[0]

    def late(call):
        answers.records = finished if host.clock.elapsed > 5 else unfinished
        return answer(call)

    host.programs.script("sacct ", late)
    assert "peak 512M of 16G" in "".join(mail.report_on("Slurm Job_id=7", ENDED))


def test_the_mail_goes_without_a_report_that_fails(host, answers):
    host.programs.script("scontrol show config", fails("timed out"))
    assert mail.report_on("Slurm Job_id=7", ENDED) == ["There is no report on it: scontrol failed: timed out"]
    assert mail.report_on("Slurm Job_id=7", ENDED | {"SLURM_JOB_MAIL_TYPE": "Began"}) == []
