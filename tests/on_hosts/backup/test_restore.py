"""Bringing a backup back: nothing that is there is thrown away, and each step can be taken again."""

import hashlib
import io
import json
import re
import tarfile
from pathlib import Path

import pytest
from ansible.module_utils._slurmwright.backup import restored_queue
from ansible.module_utils._slurmwright.munge import munge_key

from hostkit import fails
from roles.restore.library import slurmwright_restore
from slurmkit import job

STATE, FOLDER = "/var/lib/slurmwright", "/var/spool/slurmctld"
ARCHIVE = f"{STATE}/restore/backup.tar.gz"
LOGIN = {"format": 1, "host": "localhost", "port": "3306", "user": "slurm", "loc": "acct", "password": "pw"}
FILES = {
    "munge.key": "old key",
    "state/job_state": "old queue",
    "records/hosts.json": "old hosts",
    "records/accounting.json": "old accounts",
    "records/last-good/slurm.conf": "old good",
    **dict.fromkeys(["etc/slurm.conf", "etc/topology.conf", "etc/plugstack.conf.d/pyxis.conf"], "old"),
}
STOP = "disable --now slurmctld"
WITH_DATABASE = FILES | {"database.sql": "old rows"}


def unpack(host, files=FILES, **plan):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(text), 0o4641
            archive.addfile(member, io.BytesIO(text.encode()))
    host.write(ARCHIVE, packed.getvalue())
    usual = {"path": ARCHIVE, "sha256": hashlib.sha256(packed.getvalue()).hexdigest()}
    usual |= dict.fromkeys(["restores_state", "replaces_database", "restores_key", "may_lose_jobs"], False)
    usual |= {
        "cluster": "hpc",
        "database_port": "6819",
        "running_jobs": ["7"],
        "unasked_nodes": ["n2"],
        "trial_files": [{"slurm.conf": ""}],
    }
    host.restore_plan = usual | {"made_at_seconds": host.clock.START - 60} | plan
    return host.run_module(slurmwright_restore, step="unpack", plan=host.restore_plan)


def load(host):
    return host.run_module(slurmwright_restore, step="load", plan=host.restore_plan, state_folder=FOLDER)


@pytest.fixture(autouse=True)
def settled(monkeypatch, systemd):
    """What each call of restored_queue.settle was told. slurmctld is stopped, unless a test starts it."""
    calls = []

    def settle(state, sets, port, since):
        assert ((state / "job_state").exists(), sets) == (True, [{"slurm.conf": ""}])
        calls.append((port, since))
        return restored_queue.Settled(b"", [job(4), job(5)], [job(6)], 9001, {"4": 100})

    monkeypatch.setattr(restored_queue, "settle", settle)
    systemd.unit("slurmctld")["ActiveState"] = "inactive"
    return calls


class Server:
    """MariaDB. `rows` is None while the database has no tables."""

    def __init__(self, host):
        self.rows, self.failing, self._host = "present rows", (), host
        self.updates = []
        host.write(f"{STATE}/database.json", json.dumps(LOGIN))
        host.programs.script("mariadb", self._answer)

    def _answer(self, call):
        assert call.env["MYSQL_PWD"] == "pw"
        asked = call.stdin or call.words[0]
        if asked.startswith(self.failing):
            self.rows = "half" if asked.startswith("DROP") else self.rows
            return fails("server gone")
        if asked == "mariadb-dump":
            Path(call.words[-2].removeprefix("--result-file=")).write_text(self.rows)
        elif asked.startswith("DROP"):
            self.rows = self._host.read(asked.split()[-1])
        elif asked == "SELECT 1 FROM `acct`.cluster_table LIMIT 1":
            return fails("no such table") if self.rows is None else "1\n" * bool(self.rows)
        elif asked.startswith("SELECT COALESCE(MAX(id_job), 0) FROM `acct`.`hpc_job_table`"):
            return "90\n"
        elif asked.startswith(
            "SELECT id_job, state FROM `acct`.`hpc_job_table` WHERE state IN (3, 4, 5, 6, 11)"
        ):
            return "6\t3\n8\t5\n"
        elif asked.startswith("SELECT job_db_inx, id_job, time_submit"):
            return "11\t1\t100\n14\t4\t100\n"
        elif asked.startswith(("UPDATE", "ALTER")):
            assert not self._host.programs.ran("systemctl start slurmdbd")
            self.updates.append(asked.splitlines()[-1].removeprefix("UPDATE `acct`.`hpc_job_table` SET "))
        else:
            assert re.search(
                r"WHERE table_schema = 'acct' AND table_name = '(cluster|hpc_job)_table'$", asked
            )
            return "1\n" * (self.rows is not None)
        return ""


@pytest.fixture
def server(host, systemd):
    return Server(host)


def test_an_archive_that_changed_on_its_way_is_deleted_unopened(host):
    assert "changed on its way" in unpack(host, sha256="other", restores_key=True)["msg"]
    assert host.files() == {}


def test_unpacking_brings_back_only_the_records_that_are_missing(host):
    host.write(f"{STATE}/hosts.json", "present")
    host.write(munge_key.KEY, "present")
    assert unpack(host)["changed"]
    assert [host.read(path) for path in (f"{STATE}/hosts.json", munge_key.KEY, ARCHIVE)] == [
        "present",
        "present",
        None,
    ]
    assert host.read(f"{STATE}/last-good/slurm.conf") == "old good"
    assert (host.read(f"{STATE}/accounting.json"), host.read(f"{STATE}/restore/plan.json")) == (None, None)
    modes = {"last-good/slurm.conf": 641, "restore/unpacked": 700, "restore/unpacked/munge.key": 641}
    assert {name: host.access(f"{STATE}/{name}") for name in modes} == {
        n: f"root:root {m}" for n, m in modes.items()
    }


def test_the_key_comes_back_as_the_clusters_own_for_root_alone(host):
    unpack(host, restores_key=True)
    assert munge_key.held_fingerprint() == munge_key.fingerprint(b"old key")
    assert (host.access(munge_key.KEY), host.access(munge_key.MARK)) == ("root:root 400", "root:root 600")


@pytest.mark.parametrize(("restores_state", "queue"), [(True, "old queue"), (False, "present")])
def test_loading_brings_back_the_sites_own_files_and_the_queue_if_asked(host, systemd, restores_state, queue):
    host.write(f"{FOLDER}/job_state", "present", owner="slurm")
    unpack(host, restores_state=restores_state)
    assert load(host)["changed"]
    assert (host.read(f"{FOLDER}/job_state"), host.files("/etc/slurm")) == (queue, {"topology.conf": "old"})
    assert (systemd.steps, Path(STATE, "restore").exists()) == ([STOP], False)
    assert host.read(f"{STATE}/accounting.json") == "old accounts"


def test_a_second_archive_replaces_the_first_and_finishes_what_that_began(host, systemd):
    unpack(host, FILES | {"state/stale": ""}, restores_state=True)
    host.write(f"{STATE}/restore/plan.json", json.dumps({"format": 1, "restores_state": True}))
    unpack(host, FILES | {"state/job_state": "second"})
    load(host)
    assert host.files(FOLDER) == {"job_state": "second"}


def test_the_queue_is_not_replaced_under_a_controller_that_will_not_stop(host):
    unpack(host, restores_state=True)
    host.programs.script(f"systemctl {STOP}", fails("timed out"))
    assert load(host)["msg"] == f"systemctl {STOP} failed: timed out"
    assert (host.files(FOLDER), host.programs.calls[-1].timeout) == ({}, 300)


def test_a_database_needs_a_server(host, systemd):
    unpack(host, WITH_DATABASE, restores_state=True)
    assert "slurm_accounting on" in load(host)["msg"]
    assert host.files(FOLDER) == {}


@pytest.mark.parametrize("rows", [None, ""])
def test_an_empty_database_is_filled_while_slurmdbd_is_stopped(host, systemd, server, rows):
    server.rows = rows
    unpack(host, WITH_DATABASE)
    assert "sacctmgr show runawayjobs" in load(host)["lines"][0]
    assert (server.rows, host.files(f"{STATE}/replaced")) == ("old rows", {})
    assert systemd.steps == [STOP, "stop slurmdbd", "start slurmdbd"]


def test_a_database_with_records_is_left_alone(host, systemd, server):
    unpack(host, WITH_DATABASE)
    assert "still has its records" in load(host)["lines"][0]
    assert (server.rows, server.updates, systemd.steps) == ("present rows", [], [STOP])


def test_a_database_that_is_to_be_replaced_is_saved_first(host, server):
    unpack(host, WITH_DATABASE, replaces_database=True)
    load(host)
    (saved,) = Path(STATE, "replaced").iterdir()
    assert (server.rows, host.read(saved), host.access(saved)) == (
        "old rows",
        "present rows",
        "root:root 600",
    )


@pytest.mark.parametrize(
    ("failing", "words"),
    [
        ("SELECT 1 FROM info", "cannot be read"),
        ("SELECT 1 FROM `acct`", "cannot be read"),
        ("mariadb-dump", "not be saved"),
    ],
)
def test_a_database_that_cannot_be_read_or_saved_is_never_dropped(host, server, failing, words):
    server.failing = failing
    unpack(host, WITH_DATABASE, replaces_database=True, restores_state=True)
    message = load(host)["msg"]
    assert (words in message, message.endswith("server gone")) == (True, True)
    assert (server.rows, host.files(FOLDER)) == ("present rows", {})


def test_half_a_load_is_made_again(host, server):
    server.rows, server.failing = None, "DROP"
    unpack(host, WITH_DATABASE, restores_state=True)
    assert "did not take the backup: server gone" in load(host)["msg"]
    server.failing = ()
    unpack(host, WITH_DATABASE)
    load(host)
    assert (server.rows, host.files(FOLDER)) == ("old rows", {"job_state": "old queue"})


@pytest.mark.parametrize(("replaces_database", "ended"), [(False, {"6": True, "8": False}), (True, {})])
def test_the_queue_is_settled_with_what_the_database_knew(host, server, settled, replaces_database, ended):
    unpack(host, WITH_DATABASE, restores_state=True, replaces_database=replaces_database)
    assert load(host)["lines"][-4:] == [
        "New job ids start above 9000.",
        "Ended since the backup, as the database says: 6 (ada, pending).",
        "Held, since they may have run after the backup: 4 (ada, pending), 5 (ada, pending).",
        f"Their owners may release them. To release all: xargs scontrol release <{STATE}/held-by-restore.txt",
    ]
    assert settled == [("6819", (60, {"7"}, {"n2"}, ended, 90))]
    assert host.read(f"{STATE}/held-by-restore.txt") == "4\n5\n"


def test_the_highest_id_outlasts_the_database_that_knew_it(host, server, settled):
    server.failing = "DROP"
    unpack(host, WITH_DATABASE, restores_state=True, replaces_database=True)
    load(host)
    server.rows, server.failing = None, ()
    load(host)
    assert settled[0][1].highest_id == 90


@pytest.fixture
def running(host, slurm, systemd):
    systemd.unit("slurmctld")["ActiveState"] = "active"
    host.programs.script("scontrol show config", "NEXT_JOB_ID = 500\n")
    host.programs.script("squeue --all --noheader --array", "1 100\n")
    return slurm.live


def closing(record, end):
    where = f"WHERE time_end = 0 AND job_db_inx IN ({record});"
    return f"time_end = GREATEST(time_start, {end:.0f}), state = 7 {where}"


@pytest.mark.parametrize(("replaces_database", "age"), [(False, 0), (True, 60)])
def test_records_of_jobs_outside_the_restored_queue_end_when_the_database_last_knew_them(
    host, server, replaces_database, age
):
    unpack(host, WITH_DATABASE, restores_state=True, replaces_database=replaces_database)
    load(host)
    assert server.updates[replaces_database:] == [closing(11, host.clock.START - age)]


def test_an_older_database_is_fitted_to_the_queue_that_stays_even_on_a_second_try(
    host, server, running, systemd
):
    server.failing = "DROP"
    unpack(host, WITH_DATABASE, replaces_database=True)
    assert load(host)["failed"]
    server.failing = ()
    systemd.unit("slurmctld")["ActiveState"] = "inactive"
    assert load(host)["lines"] == []
    assert server.updates == [
        f"ALTER TABLE `acct`.`hpc_job_table` AUTO_INCREMENT = {host.clock.START:.0f}000",
        closing(14, host.clock.START - 60),
    ]


def test_a_job_that_came_after_the_checks_stops_it(host, running, systemd, settled):
    running.take(job(1))
    states = dict(running.partitions)
    unpack(host, restores_state=True)
    assert "Nothing was restored, since the queue now holds 1 (ada, pending)." in load(host)["msg"]
    assert host.programs.ran("scontrol update PartitionName=main")[0].endswith("State=INACTIVE")
    assert (running.partitions, systemd.steps, host.read(f"{STATE}/restore/plan.json")) == (states, [], None)
    unpack(host, restores_state=True, may_lose_jobs=True)
    load(host)
    assert settled == [(None, (60, {"7"}, {"n2"}, {}, 500))]


def test_a_plan_that_never_began_does_not_count_beside_a_running_controller(host, running, settled):
    host.write(f"{STATE}/restore/plan.json", json.dumps({"format": 1, "restores_state": True}))
    unpack(host)
    assert (load(host)["failed"], settled) == (False, [])


def test_what_was_only_unpacked_is_discarded(host):
    unpack(host)
    assert host.run_module(slurmwright_restore, step="discard")["changed"]
    assert not Path(STATE, "restore").exists()


@pytest.mark.parametrize("is_replaced", [True, False])
def test_what_was_ours_at_the_backup_is_ours_again_once_it_is_back(host, server, is_replaced):
    def records(entities, reserved, **others):
        return {
            "accounting.json": json.dumps({"format": 1, "entities": entities, **others}),
            "reservations.json": json.dumps({"format": 1, "reservations": reserved}),
        }

    then = records({"qos/a": ["GrpWall"], "user/lab/bob": []}, {"gone": {}, "kept": "old"}, placed=[])
    now = records({"qos/a": ["Priority"], "qos/b": []}, {"kept": "new"}, placed=["bob"])
    for name, text in now.items():
        host.write(f"{STATE}/{name}", text)
    files = WITH_DATABASE | {f"records/{name}": text for name, text in then.items()}
    unpack(host, files, restores_state=is_replaced, replaces_database=is_replaced)
    load(host)
    entities = {"qos/a": ["GrpWall", "Priority"], "qos/b": [], "user/lab/bob": []}
    both = records(entities, {"gone": {}, "kept": "new"}, placed=["bob"]) if is_replaced else now
    for name, text in both.items():
        assert json.loads(host.read(f"{STATE}/{name}")) == json.loads(text)
