"""Opening a change, closing it as a good one, and going back from it with every job."""

import pytest
from ansible.module_utils._slurmwright import lock, registration, test_jobs
from ansible.module_utils._slurmwright.change import job_hold, job_watch, journal, undo
from ansible.module_utils._slurmwright.reservations import sync_reservations

from hostkit import fails
from roles.change.library import slurmwright_close_change, slurmwright_open_change
from roles.roll_back.library import slurmwright_roll_back
from slurmkit import BOOTED, STATE_FOLDER, conf, job

LIVE, LAST_GOOD = "/etc/slurm/slurm.conf", "/var/lib/slurmwright/last-good/slurm.conf"
OLD = conf(folder=STATE_FOLDER)
NEW = conf("PartitionName=extra", folder=STATE_FOLDER)
RESTART = ["stop slurmctld", "daemon-reload", "restart slurmctld"]


@pytest.fixture
def silent_nodes(monkeypatch):
    """Those whose slurmd takes no connection."""
    silent = set()
    monkeypatch.setattr(
        registration, "closed_ports", lambda asked: dict.fromkeys(silent & asked.keys(), "no")
    )
    return silent


@pytest.fixture(autouse=True)
def watchers(host, slurm, systemd, silent_nodes, monkeypatch):
    """What would go on in the background."""
    detached = []
    monkeypatch.setattr(slurmwright_open_change, "detach", detached.append)
    host.programs.script("logger")
    host.programs.script("pkill", fails())
    lock.take("run")
    systemd.unit("slurmctld")
    return detached


def open_change(host, **options):
    return host.run_module(slurmwright_open_change, **{"witnesses": ["n1", "n2"], "drained": {}} | options)


def go_live(host, text=NEW, **options):
    change = open_change(host, **options)["id"]
    host.clock.sleep(1)
    host.write(LIVE, text)
    journal.save(journal.load() | {"is_live": True})
    return change


def close(host, may_lose_jobs=False):
    return host.run_module(slurmwright_close_change, may_lose_jobs=may_lose_jobs)


def roll_back(host):
    return host.run_module(slurmwright_roll_back, change="any", part="controller")


def test_a_change_notes_what_works_and_holds_users_jobs_back(host, slurm, silent_nodes):
    slurm.live.take(job(1, "RUNNING"))
    silent_nodes.add("n2")
    result = open_change(host, drained={"n2": "fan"})
    assert (result["changed"], result["witnesses"], result["jobs"]) == (
        True,
        {"n1": True},
        "1|ada|RUNNING|n1|1:00\n",
    )
    assert journal.load() == {
        **{"format": 1, "id": result["id"], "files": {"slurm.conf": OLD}, "witnesses": {"n1": BOOTED}},
        **{"drained": {"n2": "fan"}, "state": None, "is_live": False, "test_jobs": False, "lost_before": []},
        "out_of_service": {},
    }
    assert host.access("/var/lib/slurmwright/change.json") == "root:root 600"
    assert host.programs.ran("scontrol create") == [
        "scontrol create reservation ReservationName=slurmwright-change "
        "StartTime=now Duration=30 Nodes=ALL Users=root Flags=MAINT,IGNORE_JOBS"
    ]


def test_a_change_that_cannot_hold_jobs_back_fails_and_can_be_rolled_back(host):
    host.programs.script("scontrol create", fails("Access denied"))
    result = open_change(host)
    assert (result["failed"], result["id"]) == (True, journal.load()["id"])
    assert "would not hold jobs back during the change: Access denied" in result["msg"]


@pytest.mark.parametrize(("state", "kept"), [("active", OLD), ("failed", "last good")])
def test_the_way_back_is_the_files_that_slurmctld_runs_on_or_else_the_last_good(
    host, slurm, systemd, state, kept
):
    host.write(LAST_GOOD, "last good")
    host.write(LAST_GOOD.replace("slurm.conf", "gres.conf"), "deleted by hand")
    host.write("/etc/slurm/cgroup.conf", "never kept")
    systemd.unit("slurmctld")["ActiveState"] = state
    assert open_change(host)["jobs"] == ("" if state == "active" else None)
    assert journal.load()["files"] == {
        "slurm.conf": kept,
        "gres.conf": "deleted by hand",
        "cgroup.conf": "never kept",
    }


def test_the_next_run_takes_an_interrupted_change_up_with_its_witnesses_and_its_way_back(host, slurm):
    move = {"before": {}, "after": {}}
    first = go_live(host, state=move)
    del slurm.live.nodes["n2"]
    assert open_change(host)["id"] == first
    change = journal.load()
    assert (change["witnesses"], change["files"]) == ({"n1": BOOTED, "n2": None}, {"slurm.conf": OLD})
    assert (change["state"], change["is_live"], len(host.programs.ran("scontrol create"))) == (move, True, 1)


def test_a_good_change_becomes_the_last_good_files_and_jobs_start_again(host, slurm):
    go_live(host)
    assert close(host)["changed"]
    assert (host.read(LAST_GOOD), journal.load(), slurm.live.reserved) == (NEW, None, {})
    assert close(host)["changed"] is False
    open_change(host)
    assert close(host)["changed"]
    host.write(LIVE, OLD)
    assert (close(host)["changed"], host.read(LAST_GOOD)) == (True, OLD)


def test_a_change_that_lost_a_job_stays_open_unless_the_loss_is_accepted(host, slurm):
    slurm.live.take(job(1), job(2))
    job_watch.look()
    del slurm.live.jobs["1"]
    go_live(host)
    del slurm.live.jobs["2"]
    assert close(host)["msg"] == job_watch.describe({"2": "2 (ada, pending) has vanished from the queue"})
    assert (host.read(LAST_GOOD), list(slurm.live.reserved)) == (None, ["slurmwright-change"])
    assert not close(host, may_lose_jobs=True)["failed"]
    assert journal.load() is None


def test_every_loss_counts_against_a_change_that_an_older_release_opened(host, slurm):
    slurm.live.take(job(1))
    go_live(host)
    journal.save({key: value for key, value in journal.load().items() if key != "lost_before"})
    slurm.live.jobs.clear()
    assert "1 (ada, pending) has vanished" in close(host)["msg"]


def test_a_change_is_not_good_while_slurmctld_is_silent(host, slurm):
    go_live(host)
    slurm.live.is_up = False
    assert (close(host)["msg"], host.read(LAST_GOOD)) == (job_watch.NOT_KNOWN, None)


def test_a_hold_that_cannot_be_lifted_fails_the_run_with_the_command(host):
    go_live(host)
    host.programs.script("scontrol delete", fails())
    assert "Run scontrol delete ReservationName=slurmwright-change." in close(host)["msg"]


def test_a_silent_controller_is_asked_for_no_hold(host, slurm):
    slurm.live.is_up = False
    job_hold.begin()
    job_hold.lift()
    assert set(host.programs.ran("scontrol")) == {"scontrol ping"}


def test_with_no_open_change_nothing_is_rolled_back(host, systemd):
    result = roll_back(host)
    assert (result["changed"], result["was_open"], systemd.steps) == (False, False, [])


def test_the_controller_is_stopped_while_its_files_go_back_and_then_tells_the_nodes(host, systemd):
    go_live(host)
    host.programs.script("scontrol reconfigure", fails(), fails(), "")
    result = roll_back(host)
    assert (result["changed"], result["was_open"], host.read(LIVE), systemd.steps) == (
        True,
        True,
        OLD,
        RESTART,
    )
    assert (len(host.programs.ran("scontrol reconfigure")), host.clock.elapsed) == (3, 2)


def test_a_node_that_comes_back_has_its_drain_and_its_reservation_again(host, slurm):
    def reconfigure(_):
        slurm.live.nodes["n2"] = healthy
        return ""

    healthy = dict(slurm.live.nodes["n2"])
    for node in slurm.live.nodes.values():
        node.update(State="IDLE+DRAIN", Reason="fan")
    sync_reservations.apply({"paper": {"Nodes": "n2"}}, prune=False)
    go_live(host)
    del slurm.live.nodes["n2"], slurm.live.reserved["paper"]
    slurm.live.nodes["n1"] = dict(healthy)
    host.programs.script("scontrol reconfigure", reconfigure)
    host.programs.script("scontrol update NodeName=n2")
    roll_back(host)
    assert host.programs.ran("scontrol update NodeName") == [
        "scontrol update NodeName=n2 State=DRAIN Reason=fan"
    ]
    assert slurm.live.reserved["paper"]["Nodes"] == "n2"


def test_a_controller_that_does_not_come_back_is_given_a_minute(host, slurm):
    go_live(host, OLD + "KillWait=5")
    slurm.live.is_up = False
    roll_back(host)
    assert (host.read(LIVE), host.clock.elapsed) == (OLD, 61)


def test_a_new_partition_is_kept_if_it_is_not_known_whether_it_has_jobs(host, slurm):
    go_live(host)
    slurm.live.is_up = False
    roll_back(host)
    assert host.read(LIVE) == f'{OLD}PartitionName=extra Nodes="" State=DOWN\n'


@pytest.mark.parametrize(
    ("text", "later", "steps"),
    [
        (OLD, "", ["daemon-reload"]),
        (NEW, "", ["daemon-reload"]),
        (NEW, "restarted", RESTART),
        (NEW, "stopped", RESTART),
        (NEW, "an older release's change", RESTART),
    ],
)
def test_a_controller_that_never_read_the_new_files_is_not_restarted(host, systemd, text, later, steps):
    unit = systemd.unit("slurmctld")
    open_change(host)
    if text != OLD:
        host.clock.sleep(1)
        host.write(LIVE, text)
    if later == "restarted":
        unit["InactiveExitTimestampMonotonic"] += 5_000_000
    elif later == "stopped":
        unit["ActiveState"] = "failed"
    elif later:
        journal.save({key: value for key, value in journal.load().items() if key != "is_live"})
    roll_back(host)
    assert (host.read(LIVE), systemd.steps) == (OLD, steps)


def test_a_new_partition_that_has_jobs_by_now_is_kept_and_closed(host, slurm):
    go_live(host)
    slurm.live.take(job(1, Partition="extra,main"), job(2, Partition="a"), job(3, "COMPLETED", Partition="b"))
    roll_back(host)
    assert (
        host.read(LIVE)
        == f'{OLD}PartitionName=a Nodes="" State=DOWN\nPartitionName=extra Nodes="" State=DOWN\n'
    )


@pytest.mark.parametrize("old", ["Include partitions.conf\n", 'partitionname = "main" Nodes=ALL\n'])
def test_a_partition_of_hand_written_files_is_not_added_twice_since_slurmctld_would_die(host, slurm, old):
    host.write(LIVE, old)
    host.programs.script("cat -- /etc/slurm/partitions.conf", "PartitionName=main Nodes=ALL\n")
    go_live(host)
    slurm.live.take(job(1))
    roll_back(host)
    assert host.read(LIVE) == old


@pytest.mark.parametrize(("owner", "queue"), [("slurm", "newer"), ("root", "older")])
def test_the_queue_goes_back_to_its_old_folder_if_it_can(host, systemd, owner, queue):
    host.write("/old/node_state", "older", owner=owner)
    before, after = ({"folder": folder, "cluster_name": "hpc"} for folder in ("/old", "/new"))
    go_live(host, state={"before": before, "after": after})
    host.write("/new/node_state", "newer", owner="slurm")
    roll_back(host)
    assert (host.read("/old/node_state"), systemd.steps) == (queue, RESTART)


@pytest.mark.parametrize(
    ("options", "slurmd", "is_restored", "steps"),
    [
        ({}, {}, True, ["reload slurmd"]),
        ({"change": "another"}, {}, False, []),
        ({"rank": "primary"}, {}, False, []),
        ({"rank": "backup"}, {"UnitFileState": "disabled"}, True, ["restart slurmctld"]),
        ({"rank": "other", "is_new": True}, {}, True, ["disable --now slurmd"]),
        ({}, {"ActiveState": "failed"}, True, ["restart --no-block slurmd"]),
        ({}, {"InactiveExitTimestampMonotonic": 0}, True, ["restart --no-block slurmd"]),
    ],
)
def test_a_member_gets_its_files_back_with_the_least_that_its_daemons_need(
    host, systemd, options, slurmd, is_restored, steps
):
    host.write("/etc/systemd/system/slurmd.service.d/ours.conf")
    host.clock.sleep(1)
    systemd.unit("slurmd").update(slurmd)
    host.clock.sleep(60)
    undo.remember("this", {LIVE: "old"})
    result = host.run_module(slurmwright_roll_back, part="member", **{"change": "this"} | options)
    assert (result["changed"], host.read(LIVE) == "old") == (is_restored, is_restored)
    assert systemd.steps == ["daemon-reload", *steps]


@pytest.mark.parametrize(
    ("slurmd", "steps"),
    [
        ({}, ["stop slurmd", "daemon-reload", "start --no-block slurmd"]),
        ({"ActiveState": "activating"}, ["stop slurmd", "daemon-reload", "start --no-block slurmd"]),
        ({"KillMode": "control-group"}, ["daemon-reload", "reload slurmd"]),
    ],
)
def test_slurmd_stops_under_the_unit_that_started_it_unless_that_ends_its_jobs(host, systemd, slurmd, steps):
    drop_in = "/etc/systemd/system/slurmd.service.d/slurmwright.conf"
    host.write(drop_in)
    systemd.unit("slurmd").update({"KillMode": "process"} | slurmd)
    host.clock.sleep(60)
    undo.remember("this", {drop_in: None})
    host.run_module(slurmwright_roll_back, change="this", part="member")
    assert systemd.steps == steps


def test_a_slurmd_that_has_just_started_is_not_signalled(host, systemd):
    undo.remember("this", {LIVE: "old"})
    host.run_module(slurmwright_roll_back, change="this", part="member")
    assert systemd.steps == ["daemon-reload", "restart --no-block slurmd"]


@pytest.mark.parametrize("restored", ["/etc/systemd/system/slurmd.service.d/slurmwright.conf", LIVE])
@pytest.mark.parametrize(("seconds_to_end", "waited"), [(5, 5), (3600, 30)])
def test_a_slurmd_that_systemd_has_lost_ends_before_the_next_starts(
    host, systemd, restored, seconds_to_end, waited
):
    started = host.clock.monotonic()

    def signal(call):
        assert "start" not in " ".join(systemd.steps)
        return "" if host.clock.monotonic() < started + seconds_to_end else fails()

    host.programs.script("pkill --exact --euid=0 --parent=1 slurmd", signal)
    host.write(restored)
    systemd.unit("slurmd").update(KillMode="process", ActiveState="inactive")
    undo.remember("this", {restored: None})
    host.run_module(slurmwright_roll_back, change="this", part="member")
    assert host.clock.monotonic() - started == pytest.approx(waited, abs=1)
    assert systemd.steps[-1].endswith("start --no-block slurmd")


def test_slurmctld_runs_after_a_reconfigure_that_stops_its_forking_unit(host, slurm, systemd):
    go_live(host, "KillWait=5")
    unit = systemd.unit("slurmctld")
    unit["Type"] = "forking"
    host.programs.script("scontrol reconfigure", lambda call: unit.update(ActiveState="inactive"))
    roll_back(host)
    assert host.programs.ran("scontrol reconfigure")
    assert unit["ActiveState"] == "active"


def test_a_new_backup_controller_is_stopped(host, systemd):
    undo.remember("this", {LIVE: None})
    host.run_module(slurmwright_roll_back, change="this", part="member", rank="backup")
    assert "stop slurmctld" in systemd.steps


@pytest.mark.parametrize("breakage", ["nothing", "a node", "the controller"])
def test_a_dead_run_is_rolled_back_only_if_it_broke_the_cluster(
    host, slurm, systemd, silent_nodes, watchers, breakage
):
    go_live(host, "KillWait=5", witnesses=[] if breakage == "the controller" else ["n1"])
    silent_nodes.update(["n1"] if breakage == "a node" else [])
    slurm.live.is_up = breakage != "the controller"
    host.programs.script("scontrol reconfigure", lambda call: setattr(slurm.live, "is_up", True))
    watchers[0]()
    is_broken = breakage != "nothing"
    assert (host.read(LIVE), systemd.steps) == ((OLD, RESTART) if is_broken else ("KillWait=5", []))
    assert len(host.syslog) == is_broken
    assert host.clock.elapsed == lock.LEASE_SECONDS + (40 if breakage == "a node" else 10)
    assert (slurm.live.reserved, lock.holder()) == ({}, "")
    assert journal.load()


@pytest.mark.parametrize("next_run", ["closes it", "opens another", "takes it up"])
def test_the_watcher_leaves_the_cluster_to_a_run_that_has_come_meanwhile(
    host, slurm, systemd, watchers, next_run
):
    def come(call):
        if next_run == "takes it up":
            journal.save(change | {"witnesses": {}})
        else:
            lock.take("next run")
            journal.close() if next_run == "closes it" else journal.save(change | {"id": "another"})
        return fails()

    go_live(host)
    change = journal.load()
    host.programs.script("scontrol --all show nodes", come)
    watchers[0]()
    assert (host.read(LIVE), systemd.steps) == (NEW, [])
    assert bool(slurm.live.reserved) == (next_run != "takes it up")


def test_included_files_are_read_once_each_and_without_their_passwords(host):
    host.programs.script("cat -- /etc/slurm/hpc.conf", "include /site/db.conf\nInclude %c.conf\n")
    host.programs.script("cat -- /site/db.conf", "StoragePass=secret\n")
    texts = ("ClusterName=old", 'clustername = "HPC"\nInclude %c.conf # ours\n#Include no.conf')
    assert journal.includes_of(*texts) == {
        "%c.conf": "include /site/db.conf\nInclude %c.conf\n",
        "/site/db.conf": "StoragePass=(hidden)\n",
    }
    assert [call.timeout for call in host.programs.calls] == [20, 20]


@pytest.mark.parametrize(
    ("statuses", "has_test_jobs", "is_rolled_back"),
    [
        (["FAILED", "NOT_RUN"], True, True),
        (["FAILED", "RAN"], True, False),
        (["NOT_RUN"], True, False),
        (["FAILED"], False, False),
    ],
)
def test_a_dead_runs_files_go_back_if_jobs_fail_on_them(
    host, watchers, monkeypatch, statuses, has_test_jobs, is_rolled_back
):
    outcomes = {status: test_jobs.Outcome(test_jobs.Status[status], "") for status in statuses}
    monkeypatch.setattr(test_jobs, "try_nodes", lambda nodes: nodes["n1"] and outcomes)
    go_live(host, "TaskProlog=/bin/false", witnesses=["n1"], test_jobs=has_test_jobs)
    watchers[0]()
    assert (host.read(LIVE) == OLD) is is_rolled_back


def test_the_hold_lasts_for_as_long_as_the_run_lives(host, slurm, watchers, monkeypatch):
    go_live(host)
    monkeypatch.setattr(lock, "renewed_at", lambda: 1 if host.clock.elapsed < 700 else None)
    watchers[0]()
    assert (
        len(host.programs.ran("scontrol update ReservationName=slurmwright-change EndTime=now+30minutes"))
        == 2
    )


def test_no_change_is_opened_on_a_controller_that_runs_and_does_not_answer(host, slurm, systemd):
    slurm.live.is_up = False
    result = host.run_module(slurmwright_open_change, witnesses=["n1"], drained={})
    assert ("nothing could be rolled back" in result["msg"], journal.load()) == (True, None)


def test_an_include_that_cannot_be_read_is_not_taken_for_empty(host):
    host.programs.script("cat -- /gone", fails("cat: /gone: No such file or directory"))
    host.programs.script("cat -- /dead", fails("cat: /dead: Stale file handle"))
    assert journal.includes_of("Include /gone") == {"/gone": ""}
    with pytest.raises(Exception, match="Stale file handle"):
        journal.includes_of("Include /dead")
