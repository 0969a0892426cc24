"""Whole rehearsals on the pretend Slurm: harm is named, and a harmless change passes."""

from pathlib import Path

import pytest
from ansible.module_utils._slurmwright import jobs
from ansible.module_utils._slurmwright.accounting import sync_associations
from ansible.module_utils._slurmwright.rehearsal import private_database, run_rehearsal
from ansible.module_utils._slurmwright.rehearsal.run_rehearsal import StateLacksJobs, Verdict, request_of
from ansible.module_utils._slurmwright.rehearsal.sandbox import CannotRun
from ansible.module_utils._slurmwright.rehearsal.trial_slurmctld import Rejected

from hostkit import fails
from rehearsalkit import HARMLESS, LONG, NO_FEATURE, NO_N1, NO_SMALL, SHORTER, harms, rehearse, stranded
from slurmkit import STATE_FOLDER, accounts_for, conf, job, plan_for, reservation


def tried(slurm):
    return [number for trial in slurm.trials for number in trial.controller.started]


def test_a_harmless_change_passes_on_a_busy_cluster_and_touches_nothing(host, slurm):
    slurm.submit(
        job(1, "RUNNING"), job(2, "SUSPENDED", NodeList="n2"), job(3, "COMPLETED"), job(4, Feature="fast")
    )
    slurm.submit(job(5, JobArrayID="5_[1-9]", **LONG), job(6, Partition="small"))
    disk, live = host.files(), jobs.read()
    assert rehearse(HARMLESS) == Verdict([], [], live)
    assert (host.files(), jobs.read(), list(Path("/var/tmp").iterdir())) == (disk, live, [])
    assert [trial.options for trial in slurm.trials] == [["-D", "-R"], ["-D"], ["-D", "-R", "-i"]]
    assert sorted(set(tried(slurm))) == ["4", "5", "6"]


def test_a_first_start_only_tries_the_files(slurm):
    slurm.live.is_up = False
    assert rehearse(old=[]) == Verdict([], [], {})
    assert len(slurm.trials) == 1
    with pytest.raises(Rejected, match="Unknown key Bad"):
        rehearse("Bad=1", old=[])


def test_jobs_that_would_end_are_named_with_what_slurm_says_only_of_the_new_files(slurm):
    slurm.submit(
        job(9, Partition="long gone", State="CANCELLED"), job(1, "RUNNING"), job(2, Partition="small"), job(3)
    )
    verdict = rehearse(NO_SMALL, "MaxJobCount=3")
    assert verdict.harms == ["the change would end 2 (ada, pending), 3 (ada, pending)"]
    assert verdict.words == ["error: Killing JobId=2", "error: MaxJobCount limit reached"]


def test_a_reservation_that_would_go_is_harm_unless_the_run_deletes_it_anyway(slurm):
    slurm.live.reserved["course"] = reservation(Nodes="n1")
    slurm.submit()
    assert harms(NO_N1) == ["delete the reservation course"]
    assert harms(NO_N1, reservations={"wanted": {}, "prune": True}) == []


def test_what_was_made_with_scontrol_counts_since_a_reconfigure_takes_it_away(slurm):
    slurm.live.partitions["by-hand"] = {"State": "UP", "MaxTime": "60"}
    slurm.live.partitions["small"]["MaxTime"] = "9999"
    slurm.submit(job(1, Partition="by-hand"), job(2, Partition="small", **LONG))
    assert harms(HARMLESS) == ["end 1 (ada, pending)", *stranded(2, why="PartitionTimeLimit")]


def test_only_the_largest_of_a_kind_are_tried_if_they_start(slurm):
    slurm.submit(job(1), job(2, **LONG), job(3, MinMemory="2G"), job(4), job(5, UserName="bob"))
    assert harms(HARMLESS) == []
    assert tried(slurm) == ["2", "3", "5"]


def test_exactly_the_jobs_that_no_longer_fit_are_named(slurm):
    slurm.submit(job(1), job(2, **LONG), job(3, TimeLimit="2:00:00"), job(4, TimeLimit="2:00:00"))
    slurm.submit(job(5, Feature="fast"), job(6, TimeLimit="10:00"))
    assert sorted(harms(SHORTER, NO_FEATURE)) == [
        *stranded(2, 3, 4, why="PartitionTimeLimit"),
        *stranded(5, why="BadConstraints"),
    ]


def test_a_job_that_could_never_start_is_no_reason_to_refuse_unless_the_change_is_live(slurm):
    slurm.submit(job(1, Feature="none has it"), job(2, Feature="fast"))
    assert harms(NO_FEATURE) == stranded(2, why="BadConstraints")
    assert harms(HARMLESS, must_start=True) == stranded(1, why="BadConstraints")
    assert harms(HARMLESS, must_start=True, proven=[request_of(job(1, Feature="none has it"))]) == []


@pytest.mark.parametrize("state", ["UP", "DRAIN"])
def test_a_job_is_tried_in_a_partition_that_was_closed_with_scontrol_for_the_change(slurm, state):
    slurm.live.partitions["main"]["State"] = "DOWN"
    slurm.submit(job(1, Feature="fast"))
    assert harms(NO_FEATURE, ("=main", f"=main State={state}")) == stranded(1, why="BadConstraints")


def test_a_partition_that_the_files_close_strands_its_jobs_only_once(slurm):
    closed = ("MaxTime=60", "MaxTime=60 State=DOWN")
    slurm.submit(job(1, Partition="small"))
    assert harms(closed) == stranded(1, why="PartitionDown")
    slurm.live.partitions["small"]["State"] = "DOWN"
    slurm.submit()
    assert harms(closed, HARMLESS, old=[{"slurm.conf": conf(closed)}]) == []


def test_the_declared_reservations_are_made_on_the_new_side_only(slurm):
    slurm.submit(job(1), job(2, **LONG))
    nightly = {"Nodes": "ALL", "Duration": "01:00:00", "Flags": "DAILY"}
    assert harms(
        reservations={"wanted": {"nightly": nightly, "bad": {"Nodes": "n7"}}, "prune": False}
    ) == stranded(2)


@pytest.mark.parametrize(("state", "is_cut"), [("RUNNING", True), ("COMPLETED", False)])
def test_a_reservation_that_changes_is_tried_under_its_jobs(slurm, monkeypatch, state, is_cut):
    def compare(before, after):
        assert [view.reservations["class"]["Duration"] for view in (before, after)] == [
            "01:00:00",
            "00:10:00",
        ]
        return [before.jobs["1"]]

    monkeypatch.setattr(run_rehearsal.compare_state, "cut_by_reservations", compare)
    slurm.live.reserved["class"] = reservation()
    slurm.submit(job(1, state, Reservation="other,class"))
    shorter = {
        "wanted": {"class": {"Nodes": "n[1-2]", "Users": "root", "Duration": "00:10:00"}},
        "prune": False,
    }
    assert (
        harms(reservations=shorter)
        == ["end a reservation before the time is up for 1 (ada, running)"] * is_cut
    )


def test_a_trial_that_does_not_answer_shows_nothing(host, slurm):
    slurm.submit(job(1))
    host.programs.script("scontrol show reservations", fails("timed out"))
    with pytest.raises(CannotRun, match="timed out"):
        rehearse()


@pytest.mark.parametrize(("cancels", "rest"), [(True, []), (False, stranded(2, why="BadConstraints"))])
def test_the_jobs_that_remove_node_will_wait_for_or_cancel_are_left_out(slurm, cancels, rest):
    slurm.submit(job(1, "RUNNING", NodeList="n[1-2]"), job(2, ReqNodes="n1", Feature="fast"))
    slurm.submit(job(3, "RUNNING", NodeList="n2", Partition="small"))
    found = harms(NO_N1, NO_SMALL, leaving_nodes=["n1"], cancels_waiting_jobs=cancels)
    assert found == ["end 3 (ada, running)", *rest]


def with_database(*edits):
    keys = ("AccountingStorageType=slurmdbd", "AccountingStorageHost=@DATABASE@")
    return {"slurm.conf": conf(*keys, *edits), "without_database": conf(*edits)}


@pytest.fixture
def private(slurm, database, monkeypatch):
    """What was asked of the private database. The pretend one stands in for it."""
    asked = []
    monkeypatch.setattr(private_database, "copy_accounts", lambda folder: asked.append(folder.is_dir()))
    monkeypatch.setattr(
        private_database, "start", lambda copied_to, folder, port: asked.append(folder.is_dir() and port)
    )
    sync_associations.Change(accounts_for(), {}).apply()
    return asked


@pytest.mark.parametrize(
    ("case", "address"),
    [
        ("the same accounts", "198.19.255.254"),
        ("slurmdbd is down", "198.19.255.254"),
        ("other accounts", "127.0.0.2"),
        ("other TRES", "127.0.0.2"),
        ("slurmctld is down", "127.0.0.2"),
        ("other TRES in the site's own database", None),
        ("no job", None),
    ],
)
def test_a_private_database_is_started_only_if_the_saved_accounts_will_not_do(
    slurm, database, private, case, address
):
    slurm.submit(job(1, "COMPLETED" if case == "no job" else "RUNNING"))
    database.is_up, slurm.live.is_up = case != "slurmdbd is down", case != "slurmctld is down"
    accounts = accounts_for({"fast": {}} if case in ("other accounts", "no job") else {})
    new = with_database("AccountingStorageTRES=gres/gpu" if "TRES" in case else HARMLESS)
    assert harms(old=[with_database()], new=new, associations=None if "site" in case else accounts) == []
    hosts = [trial.controller.settings.get("AccountingStorageHost") for trial in slurm.trials]
    assert hosts == ["198.19.255.254", address]
    assert [trial.options for trial in slurm.trials] == [["-D", "-R"], ["-D"]]
    assert private == ([True, "6819"] if address == "127.0.0.2" else [])


def test_files_that_need_accounts_which_were_never_saved_are_tried_without(slurm):
    slurm.submit(job(1, Partition="small"))
    old = with_database("Bad=1") | {"without_database": conf()}
    assert harms(NO_SMALL, old=[old]) == ["end 1 (ada, pending)"]


@pytest.mark.parametrize("starts_enforcing", [False, True])
def test_accounts_change_in_the_trial_as_they_will_in_the_run(
    host, slurm, database, private, starts_enforcing
):
    def on_ping(call):
        if call.env["SLURM_CONF"] and private:
            writes_at_start.append(list(database.writes))
            slurm.trials[-1].controller.jobs["1"]["Account"] = "physics"
        return slurm.answer(call)

    writes_at_start = []
    host.programs.script("scontrol ping", on_ping)
    host.write(f"{STATE_FOLDER}/clustername", "hpc|77", owner="slurm")
    database.held.entities.update({"qos/unused": {}, "qos/used": {}})
    database.writes.clear()
    slurm.submit(job(1, "RUNNING", Account="typo", QOS="used"))
    accounts = accounts_for({"fast": {}}, prune=True, is_joining=True, starts_enforcing=starts_enforcing)
    found = harms(old=[with_database()], new=with_database(), associations=accounts)
    assert found == ([] if starts_enforcing else ["change Account from typo to physics for 1 (ada, running)"])
    assert (writes_at_start[0], database.writes) == (["add"], ["add", "remove"])
    assert [name for name in database.held.entities if "qos" in name] == [
        "qos/normal",
        "qos/used",
        "qos/fast",
    ]
    assert host.read(f"{STATE_FOLDER}/clustername") == "hpc|77"


def test_a_limit_that_a_job_gets_only_as_it_starts_is_harm_too(slurm):
    slurm.submit(
        job(1, TimeLimit="2:00:00"), job(2, TimeLimit="10:00"), job(3, JobArrayID="3_[1-2]", UserName="bob")
    )
    slurm.submit(job(4, "RUNNING", ArrayJobID="3", TimeLimit="1:00"))
    assert harms("MaxWall=20:00") == [
        "cut the time limit to 20:00 for 1 (ada, pending), 3_[1-2] (bob, pending)"
    ]


def test_a_year_is_as_good_as_no_limit(slurm):
    slurm.submit(job(1, TimeLimit="400-00:00:00"))
    endless = ("MaxTime=14400", "MaxTime=999999")
    assert harms(endless, "MaxWall=365-00:00:00", old=[{"slurm.conf": conf(endless)}]) == []


@pytest.mark.parametrize(
    ("edits", "found"), [(["MaxWall=20:00"], 0), (["MaxWall=10:00"], 1), ([("Features=fast", "")], 1)]
)
def test_a_limit_that_the_old_settings_cut_too_excuses_nothing_else(slurm, edits, found):
    slurm.submit(job(1, Feature="fast"))
    verdict = rehearse(*edits, old=[{"slurm.conf": conf("MaxWall=20:00")}])
    assert (len(verdict.harms), verdict.stuck) == (found, ())


def test_a_partition_that_is_closed_on_both_sides_excuses_no_harm(slurm):
    closed = ("MaxTime=14400", "MaxTime=14400 State=DOWN")
    slurm.live.partitions["main"]["State"] = "DOWN"
    slurm.submit(job(1, Feature="fast"), job(2))
    assert harms(closed) == []
    assert harms(closed, ("Features=fast", "")) == [
        "keep 1 (ada, pending) waiting for ever (Slurm says: BadConstraints)"
    ]


def test_a_partition_made_by_hand_is_safe_from_an_edit_that_reloads_nothing(slurm):
    slurm.live.partitions["small"]["MaxTime"] = "600"
    slurm.submit(job(1, Partition="small", TimeLimit="2:00:00"))
    assert (len(harms()), len(harms(reloads=False))) == (1, 0)


def test_a_stopped_controller_is_not_started_without_a_waiting_jobs_script(host, slurm):
    slurm.submit(job(1), job(2, "FAILED", EndTime="2020-01-01T00:00:00"))
    Path(STATE_FOLDER, "hash.1/job.1").rmdir()
    with pytest.raises(StateLacksJobs, match="lacks what job 1 needs, which"):
        run_rehearsal.rehearse(plan_for(), None, set())


def test_a_least_amount_of_memory_is_tried_on_the_smallest_job(slurm, monkeypatch):
    monkeypatch.setattr(run_rehearsal, "_do_accounts_change", lambda *_: False)
    slurm.submit(job(1, MinMemory="1G"), job(2, MinMemory="3G"))
    found = harms("MinMemory=2000", associations={"starts_enforcing": False, "MinTRES:mem": "2000"})
    assert found == ["keep 1 (ada, pending) waiting for ever (Slurm says: BadConstraints)"]


def test_a_job_that_does_not_start_is_tried_again_with_the_real_accounts_on_both_sides(slurm, private):
    slurm.submit(job(1, Feature="none"))
    rehearse(old=[with_database()], new=with_database(), associations=accounts_for())
    hosts = [trial.controller.settings["AccountingStorageHost"] == "127.0.0.2" for trial in slurm.trials]
    assert hosts == [False] * 3 + [True] * 4


def test_each_side_has_its_own_members_in_the_groups(host, slurm):
    def mount(call):
        assert (call.words[1], call.words[3]) == ("--bind", "/etc/group")
        seen.append(host.read(call.words[2]))
        return ""

    seen, others = [], host.read("/etc/group") or ""
    host.write("/etc/group", f"{others}nlp:x:7:now\n")
    host.programs.script("mount", mount)
    slurm.submit(job(1))
    assert harms(groups={"old": {"nlp": "nlp:x:7:ada"}, "new": {"nlp": "nlp:x:7:", "new": "new:x:8:"}}) == []
    assert seen == [f"{others}nlp:x:7:ada\n", f"{others}nlp:x:7:\nnew:x:8:\n"]
