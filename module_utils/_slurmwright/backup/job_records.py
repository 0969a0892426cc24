"""Makes the database's job records fit the queue, when a restore has put either back."""

from __future__ import annotations

import time

from ansible.module_utils._slurmwright.accounting.database import A_DAY, as_slurm, has_table
from ansible.module_utils._slurmwright.system import run
from ansible.module_utils._slurmwright.typed_dicts.accounting import DatabaseLogin

# Slurm's numbers for states.
_COMPLETED, _NODE_FAIL, _REQUEUED = 3, 7, 1024
# With cancelled, failed, timed out and out of memory.
_ENDED_FOR_GOOD = (_COMPLETED, 4, 5, 6, 11)
_RECORDS_A_STATEMENT = 10_000
# By job id, when its present run was submitted. A requeue submits a job anew.
Queue = dict[str, int]


def read_queue() -> Queue:
    """With the jobs that have just ended, since slurmctld reports those again when it starts."""
    options = ("--all", "--noheader", "--array", "--states=all", "--format=%A %V")
    # slurm.ask fixes the time format, and the database counts in seconds.
    rows = run("squeue", *options, env={"SLURM_TIME_FORMAT": "%s"}).splitlines()
    return {job: int(submitted) for job, submitted in map(str.split, rows)}


class JobRecords:
    def __init__(self, login: DatabaseLogin, cluster: str) -> None:
        self._login, self._cluster = login, cluster
        self._jobs = self._table("job")

    def _table(self, kind: str) -> str:
        return f"`{self._login['loc']}`.`{self._cluster}_{kind}_table`"

    def _ask(self, sql: str) -> list[list[str]]:
        return [row.split() for row in as_slurm(self._login, sql, A_DAY).splitlines()]

    def _exist(self) -> bool:
        return has_table(self._login, f"{self._cluster}_job_table")

    def so_far(self) -> tuple[int, dict[str, bool]]:
        """The highest job id, and for each job whose latest run ended for good, whether it succeeded."""
        if not self._exist():
            return 0, {}
        ((highest,),) = self._ask(f"SELECT COALESCE(MAX(id_job), 0) FROM {self._jobs}")
        latest = f"SELECT MAX(job_db_inx) FROM {self._jobs} GROUP BY id_job"
        where = f"state IN {_ENDED_FOR_GOOD} AND job_db_inx IN ({latest})"
        ended = self._ask(f"SELECT id_job, state FROM {self._jobs} WHERE {where}")
        return int(highest), {job: int(state) == _COMPLETED for job, state in ended}

    def skip_used_numbers(self) -> None:
        """Up to Slurm 23.11, a job keeps the number of its record, and writes to whichever has it.

        An older database would give those numbers out again. No cluster makes a record every millisecond.
        """
        if self._exist():
            self._ask(f"ALTER TABLE {self._jobs} AUTO_INCREMENT = {int(time.time() * 1000)}")

    def close_all_but(self, queue: Queue, end: float) -> None:
        """Closes the records that slurmctld never will, since they would count as usage for ever.

        Neither state is an end for good, so a later restore still brings such a job back.
        """
        if not self._exist():
            return
        closing: dict[int, list[str]] = {_NODE_FAIL: [], _REQUEUED: []}
        still_open = self._ask(f"SELECT job_db_inx, id_job, time_submit FROM {self._jobs} WHERE time_end = 0")
        for record, job, submitted in still_open:
            if job not in queue:
                closing[_NODE_FAIL].append(record)
            elif int(submitted) < queue[job]:
                closing[_REQUEUED].append(record)
        for state, records in closing.items():
            for start in range(0, len(records), _RECORDS_A_STATEMENT):
                self._close(records[start : start + _RECORDS_A_STATEMENT], state, int(end))

    def _close(self, records: list[str], state: int, end: int) -> None:
        """The job's own goes last, so that a restore which is cut short finds it open."""
        ending = f"time_end = GREATEST(time_start, {end})"
        where = f"WHERE time_end = 0 AND job_db_inx IN ({', '.join(records)})"
        self._ask(
            f"UPDATE {self._table('suspend')} SET {ending} {where};\n"
            f"UPDATE {self._table('step')} SET {ending}, state = {_NODE_FAIL} {where};\n"
            f"UPDATE {self._jobs} SET {ending}, state = {state} {where};\n"
        )
