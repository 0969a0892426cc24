"""Whole rehearsals on the pretend Slurm: harm is named, and a harmless change passes."""

import itertools
from pathlib import Path
from types import SimpleNamespace

import pytest
from ansible.module_utils._slurmwright import jobs
from ansible.module_utils._slurmwright.accounting import sync_associations
from ansible.module_utils._slurmwright.rehearsal import private_database, run_rehearsal, state_copy
from ansible.module_utils._slurmwright.rehearsal.run_rehearsal import StateLacksJobs, Verdict, request_of
from ansible.module_utils._slurmwright.rehearsal.sandbox import CannotRun
from ansible.module_utils._slurmwright.rehearsal.trial_slurmctld import Rejected

from hostkit import fails
from slurmkit import STATE_FOLDER, accounts_for, conf, job, plan_for, reservation

HARMLESS = "KillWait=5"
SHORTER = ("MaxTime=14400", "MaxTime=60")
NO_FEATURE = (" Features=fast", "")
NO_N1, NO_SMALL = ("NodeName=n1", "Gone=n1"), ("PartitionName=small", "Gone=small")
LONG = {"TimeLimit": "2-00:00:00"}


def rehearse(*edits, proven=(), must_start=False, **parts):
    plan, live = plan_for(*edits, **parts), jobs.read_if_known()
    if must_start:
        return run_rehearsal.rehearse(plan, live, set(proven), must_start=True)
    return run_rehearsal.rehearse(plan, live, set(proven))


def harms(*edits, **options):
    return [harm.removeprefix("the change would ") for harm in rehearse(*edits, **options).harms]


def stranded(*numbers, why=None):
    named = ", ".join(f"{number} (ada, pending)" for number in numbers)
    return [f"keep {named} waiting for ever" + (f" (Slurm says: {why})" if why else "")]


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


@pytest.mark.parametrize("is_up", [True, False])
@pytest.mark.parametrize("edit", ["Bad=1", NO_SMALL, "MaxJobCount=1"])
def test_the_old_side_is_the_files_on_which_the_queue_is_whole(slurm, is_up, edit):
    slurm.submit(job(1, "RUNNING"), job(2, Partition="small"))
    slurm.live.is_up = is_up
    assert harms(NO_SMALL, old=[{"slurm.conf": conf(edit)}, {"slurm.conf": conf()}]) == [
        "end 2 (ada, pending)"
    ]


def test_of_files_that_all_lose_jobs_those_that_keep_the_most_count(slurm):
    slurm.submit(job(1, "RUNNING"), job(2, Partition="small"), job(3, Partition="long gone"))
    slurm.live.is_up = False
    assert harms(NO_SMALL, old=[{"slurm.conf": conf(NO_SMALL)}, {"slurm.conf": conf()}]) == [
        "end 2 (ada, pending)"
    ]


def test_partitions_that_were_saved_before_a_node_went_do_not_fail_the_last_look(slurm):
    slurm.live.partitions["small"]["is_stale"] = True
    slurm.submit(job(1))
    assert harms(old=[], must_start=True) == []


def test_files_of_which_none_start_are_rejected(slurm):
    slurm.submit()
    for old in (conf(), conf("Bad=2")):
        with pytest.raises(Rejected, match="Unknown key Bad"):
            rehearse("Bad=1", old=[{"slurm.conf": old}])


@pytest.mark.parametrize("unsaved", [job(2), job(1, "RUNNING"), job(3)])
def test_state_that_stays_behind_the_daemon_would_lose_jobs(host, slurm, unsaved):
    slurm.submit(job(1), job(3, "COMPLETED"))
    slurm.live.take(unsaved, job(4, "COMPLETED"))
    slurm.live.saves_when_asked = False
    text = f"the saved state in {STATE_FOLDER} lacks {unsaved}, which slurmctld would lose"
    with pytest.raises(StateLacksJobs) as caught:
        rehearse()
    assert (str(caught.value), host.clock.elapsed) == (text, pytest.approx(15, abs=0.2))
    assert harms(may_lose_jobs=True) == [text]


@pytest.mark.parametrize("trial_seconds", [1, 60])
def test_a_job_that_backfill_has_started_is_rehearsed_as_running(host, slurm, monkeypatch, trial_seconds):
    look = state_copy.compare_state.look
    monkeypatch.setattr(
        state_copy.compare_state, "look", lambda trial: host.clock.sleep(trial_seconds) or look(trial)
    )
    slurm.submit(job(1, Partition="small"))
    slurm.live.take(job(1, "RUNNING", NodeList="n2", Partition="small"))
    assert harms(NO_SMALL) == ["end 1 (ada, running)"]


def test_state_that_lacks_a_job_after_every_save_is_not_copied_for_ever(slurm, monkeypatch):
    saves = itertools.count()
    monkeypatch.setattr(state_copy.StateCopy, "_saved_at", lambda _: next(saves))
    slurm.submit(job(1))
    slurm.live.take(job(2))
    slurm.live.saves_when_asked = False
    with pytest.raises(StateLacksJobs, match="lacks 2 "):
        rehearse()


@pytest.mark.parametrize(("state", "restarts"), [("RUNNING", "0"), ("COMPLETING", "1")])
def test_a_job_that_was_requeued_since_the_last_save_must_be_able_to_start(host, slurm, state, restarts):
    slurm.submit(job(1, state, RestartCnt=restarts, Feature="fast"))
    host.clock.sleep(1)
    slurm.live.take(job(1, RestartCnt="1", Feature="fast"))
    assert harms(NO_FEATURE) == stranded(1, why="BadConstraints")


def test_a_job_that_has_ended_since_the_last_save_is_in_no_trial_of_the_new_files(host, slurm):
    slurm.submit(job(1, "RUNNING", Partition="small"))
    host.clock.sleep(1)
    slurm.live.take(job(1, "COMPLETED"))
    assert harms(NO_SMALL) == []
    assert slurm.trials[-1].controller.jobs["1"]["State"] == "COMPLETED"


def test_a_job_that_has_ended_and_is_forgotten_is_no_reason_to_refuse(slurm):
    slurm.submit(job(1, "RUNNING", Partition="small"))
    del slurm.live.jobs["1"]
    assert harms(NO_SMALL) == []


def test_state_that_is_up_to_date_is_copied_once(slurm):
    slurm.submit(job(1, "RUNNING"), job(2, "COMPLETED"), job(3, "COMPLETING"), job(4, RestartCnt="1"))
    assert harms() == []
    assert [trial.options for trial in slurm.trials].count(["-D", "-R"]) == 1


def test_a_job_that_is_saved_a_moment_later_is_rehearsed(host, slurm, monkeypatch):
    def save(seconds):
        host.clock.sleep(seconds)
        if host.clock.elapsed > 5:
            slurm.submit(job(2, Feature="fast"))

    slurm.submit(job(1))
    slurm.live.take(job(2, Feature="fast"))
    slurm.live.saves_when_asked = False
    monkeypatch.setattr(state_copy, "time", SimpleNamespace(sleep=save, monotonic=host.clock.monotonic))
    assert harms(NO_FEATURE) == stranded(2, why="BadConstraints")
    assert host.clock.elapsed < 7


@pytest.mark.parametrize("is_forgotten", [False, True])
def test_a_job_that_was_cancelled_since_the_last_save_is_no_reason_to_refuse(slurm, is_forgotten):
    slurm.submit(job(1, Feature="fast"), job(2, Feature="fast"), job(3, Partition="small"))
    slurm.live.take(job(1, "CANCELLED"), job(3, "CANCELLED"))
    if is_forgotten:
        del slurm.live.jobs["1"], slurm.live.jobs["3"]
    verdict = rehearse(NO_FEATURE, NO_SMALL)
    assert verdict.harms == [f"the change would {stranded(2, why='BadConstraints')[0]}"]
    assert verdict.words == []


def test_a_job_that_came_after_the_look_at_the_queue_is_rehearsed_too(slurm):
    slurm.submit(job(1, Feature="fast"))
    assert len(run_rehearsal.rehearse(plan_for(NO_FEATURE), {}, set()).harms) == 1


@pytest.mark.parametrize(("is_saved", "found"), [(True, stranded(1, why="BadConstraints")), (False, [])])
def test_a_job_that_was_updated_just_now_is_rehearsed_as_it_is_saved_next(
    host, slurm, monkeypatch, is_saved, found
):
    def save(seconds):
        host.clock.sleep(seconds)
        if is_saved and host.clock.elapsed > 5:
            slurm.live.save()

    slurm.submit(job(1))
    slurm.live.take(job(1, Feature="fast"))
    monkeypatch.setattr(state_copy, "time", SimpleNamespace(sleep=save, monotonic=host.clock.monotonic))
    assert harms(NO_FEATURE) == found
    assert 5 < host.clock.elapsed < 9


@pytest.mark.parametrize("since", [[], [job(2, "COMPLETED")]])
def test_an_unsaved_job_that_has_ended_since_is_not_lost(slurm, since):
    slurm.submit(job(1, "RUNNING"))
    slurm.live.take(*since)
    live = jobs.read() | {"2": job(2)}
    assert run_rehearsal.rehearse(plan_for(), live, set()).harms == []


def test_a_lost_state_folder_lacks_every_job(host, slurm):
    host.write("/etc/slurm/slurm.conf")
    slurm.live.take(job(1))
    with pytest.raises(StateLacksJobs, match=r"in /empty lacks 1 \(ada"):
        rehearse(state_folder="/empty")


def test_with_a_silent_controller_the_state_must_hold_what_the_nodes_run(host, slurm):
    host.write("/etc/slurm/slurm.conf")
    slurm.submit(job(1, "RUNNING"), job(2), job(3, "COMPLETING"))
    slurm.live.is_up = False
    assert harms(jobs_on_nodes={"1": "n1", "3": "n1"}) == []
    started = host.clock.elapsed
    with pytest.raises(
        StateLacksJobs, match=r"lacks 2 \(running on n2\), 4 \(running on n2\),.* 22 [^,]*, which"
    ):
        rehearse(jobs_on_nodes=dict.fromkeys(map(str, range(1, 30)), "n2"))
    assert host.clock.elapsed == started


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
