"""Gives each waiting job an account that its owner has. Until that is enforced, it can name any or none."""

from __future__ import annotations

import time
from typing import Callable, NamedTuple

from ansible.module_utils._slurmwright.accounting.entities import Holdings, Job
from ansible.module_utils._slurmwright.accounting.sacctmgr import Sacctmgr
from ansible.module_utils._slurmwright.system import Failed, run

# 24.11 never starts a job that names no account. It sets the name only if the job moves to another
# association, and the default one is the job's already. So such a job goes through this account.
DETOUR = "slurmwright-detour"
# slurmctld and slurmdbd hear from each other a moment later.
_SECONDS = 20


class Outcome(NamedTuple):
    lines: list[str]
    warnings: list[str]


def rehouse(sacctmgr: Sacctmgr, held: Holdings, jobs: list[Job]) -> Outcome:
    homeless = [
        job
        for job in jobs
        if job.is_pending
        and job.user in held.default_accounts
        and (job.account == DETOUR or f"user/{job.account}/{job.user}" not in held.entities)
    ]
    outcome, cluster = Outcome([], []), f"cluster={sacctmgr.cluster}"
    if users := sorted({job.user for job in homeless if not job.account}):
        sacctmgr.change("add", "account", DETOUR, cluster, "GrpJobs=0")
        sacctmgr.change("add", "user", ",".join(users), cluster, f"account={DETOUR}")
    heard_by = time.monotonic() + _SECONDS
    for job in homeless:
        account = held.default_accounts[job.user]
        complaint = "" if job.account else _retry(heard_by, _move, job, DETOUR)
        if complaint := complaint or _move(job, account):
            outcome.warnings.append(f"Job {job.id} could not be moved to the account {account}: {complaint}")
        else:
            outcome.lines.append(f"~ job {job.id}: account {job.account or 'none'} -> {account}")
    if users or f"account/{DETOUR}" in held.entities:
        outcome.warnings.extend(filter(None, [_retry(time.monotonic() + _SECONDS, _remove_detour, sacctmgr)]))
    return outcome


def _retry(deadline: float, attempt: Callable[..., str], *arguments: object) -> str:
    while (complaint := attempt(*arguments)) and time.monotonic() < deadline:
        time.sleep(0.5)
    return complaint


def _move(job: Job, account: str) -> str:
    try:
        run("scontrol", "update", f"JobId={job.id}", f"Account={account}")
    except Failed as failure:
        return failure.complaint
    return ""


def _remove_detour(sacctmgr: Sacctmgr) -> str:
    sacctmgr.change("remove", "account", DETOUR)
    is_left = sacctmgr.show(["account", DETOUR], ["Account"])
    return f"The account {DETOUR} is left. Remove it once no job is in it." if is_left else ""
