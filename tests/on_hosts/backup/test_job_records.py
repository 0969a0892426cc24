"""Which records a restore closes. SQLite stands in for MariaDB."""

import sqlite3

import pytest
from ansible.module_utils._slurmwright.backup import job_records

LOGIN = {"host": "localhost", "port": "3306", "user": "slurm", "loc": "acct", "password": "pw"}
RUNNING, COMPLETED, CANCELLED, NODE_FAIL, REQUEUED = 1, 3, 4, 7, 1024


class Database:
    def __init__(self, host):
        self.sql = sqlite3.connect(":memory:", isolation_level=None)
        self.sql.create_function("GREATEST", 2, max)
        self.sql.executescript(
            "ATTACH ':memory:' AS acct; ATTACH ':memory:' AS information_schema;"
            "CREATE TABLE information_schema.tables AS "
            "SELECT 'acct' table_schema, 'hpc_job_table' table_name;"
            "CREATE TABLE acct.hpc_job_table (job_db_inx, time_start, time_end, state, id_job, time_submit);"
            "CREATE TABLE acct.hpc_step_table (job_db_inx, time_start, time_end, state);"
            "CREATE TABLE acct.hpc_suspend_table (job_db_inx, time_start, time_end);"
        )
        host.programs.script("mariadb", self._answer)
        self.records = job_records.JobRecords(LOGIN, "hpc")

    def _answer(self, call):
        rows = [row for statement in call.stdin.split(";") for row in self.sql.execute(statement)]
        return "".join("\t".join(map(str, row)) + "\n" for row in rows)

    def add(self, job, state=RUNNING, submitted=100, start=110, end=0):
        number = len(self.rows("job", "1")) + 1
        for table, row in {"job": (state, job, submitted), "step": (state,), "suspend": ()}.items():
            self.sql.execute(f"INSERT INTO hpc_{table}_table VALUES {(number, start, end, *row)}")

    def rows(self, table, columns):
        return self.sql.execute(f"SELECT {columns} FROM hpc_{table}_table").fetchall()


@pytest.fixture
def database(host):
    made = Database(host)
    yield made
    made.sql.close()


@pytest.mark.parametrize(
    ("record", "queue", "state", "end"),
    [
        ({}, {"5": 100}, RUNNING, 0),
        # A job that has shrunk has a record from that moment.
        ({"submitted": 150}, {"5": 100}, RUNNING, 0),
        ({}, {"5": 101}, REQUEUED, 200),
        ({}, {"6": 100}, NODE_FAIL, 200),
        ({"start": 205}, {}, NODE_FAIL, 205),
        ({"state": COMPLETED, "end": 120}, {}, COMPLETED, 120),
    ],
)
def test_only_the_present_run_of_a_job_in_the_queue_stays_open(database, record, queue, state, end):
    database.add(5, **record)
    database.records.close_all_but(queue, 200.5)
    assert database.rows("job", "state, time_end") == [(state, end)]
    assert database.rows("step", "state, time_end") == [(NODE_FAIL if state == REQUEUED else state, end)]
    assert database.rows("suspend", "time_end") == [(end,)]


def test_many_records_are_closed_in_parts_and_none_counts_as_ended_for_good(database, monkeypatch):
    monkeypatch.setattr(job_records, "_RECORDS_A_STATEMENT", 2)
    for job in range(1, 7):
        database.add(job)
    database.records.close_all_but({"1": 101}, 200)
    assert database.rows("job", "DISTINCT time_end") == [(200,)]
    assert database.records.so_far() == (6, {})


def test_the_latest_run_says_how_a_job_ended(database):
    for job, state in [(9, COMPLETED), (9, RUNNING), (2, REQUEUED), (2, COMPLETED), (3, CANCELLED)]:
        database.add(job, state)
    assert database.records.so_far() == (9, {"2": True, "3": False})


def test_a_database_without_the_cluster_is_not_changed(database):
    records = job_records.JobRecords(LOGIN, "other")
    records.skip_used_numbers()
    records.close_all_but({}, 200)
    assert records.so_far() == (0, {})


def test_the_queue_is_read_in_seconds_with_each_task_and_ended_job(host):
    host.programs.script("squeue --all --noheader --array --states=all", "4 100\n4 100\n5 101\n")
    assert job_records.read_queue() == {"4": 100, "5": 101}
    assert host.programs.calls[-1].env["SLURM_TIME_FORMAT"] == "%s"
