"""Turns the trial into a cluster that runs nothing, and whose queue holds only the jobs to try.

The trial's nodes become cloud nodes that are off. Slurm gives jobs to those without asking them, and has
them back as soon as a job is cancelled. With no ResumeProgram they stay off: one that powers up is lost.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from ansible.module_utils._slurmwright import jobs, slurm
from ansible.module_utils._slurmwright.change.journal import slurm_user
from ansible.module_utils._slurmwright.jobs import Job
from ansible.module_utils._slurmwright.process import acting_as
from ansible.module_utils._slurmwright.rehearsal.sandbox import CannotRun
from ansible.module_utils._slurmwright.rehearsal.trial_slurmctld import SavedState, Trial, with_nodes_off
from ansible.module_utils._slurmwright.system import says_yes

_SECONDS = 900
_IDS_A_CALL = 5000
_TO_CANCEL = ("JobID", "JobArrayID", "ArrayJobID", "State")
_SCHEDULER = (
    "sched_interval=1,sched_min_interval=0,default_queue_depth=1000000,max_sched_time=5",
    # No job keeps another waiting. Backfill pauses after each job, which leaves time to cancel that.
    "bf_interval=1,bf_min_prio_reserve=4000000000,bf_max_job_test=1000000,bf_continue",
    "bf_max_time=3600,bf_yield_interval=1,bf_yield_sleep=30000",
)
_EMPTY_CLUSTER = {
    "SchedulerParameters": ",".join(_SCHEDULER),
    "SchedulerType": "sched/backfill",
    "MinJobAge": "86400",
    "SlurmctldDebug": "info",
    # Before 23.02, this shows the nodes that are off.
    "PrivateData": "cloud",
    "CompleteWait": "0",
}
# Only so does backfill log the jobs that it starts.
_FROM_26_05 = {"SlurmctldDebug": "verbose", "DebugFlags": "HetJob"}


def empty_the_cluster(trial: Trial, chosen: list[Job], partitions: list[str]) -> set[str]:
    """Returns the jobs that have had their turn already."""
    features = [row.split() for row in slurm.ask("sinfo", "--all", "-h", "-o%N %f").splitlines()]
    version = slurm.setting("SLURM_VERSION") or ""
    run_scontrol([*(f"update PartitionName={name} State=DOWN" for name in partitions), *_releases(chosen)])
    trial.stop(must_save=True)
    trial.delete_state("node_state")
    trial.files["slurm.conf"] = as_empty_cluster(trial.files["slurm.conf"], version)
    if re.search(r"(?m)^GresTypes=.*\b(shard|mps)\b", trial.files["slurm.conf"]):
        _save_empty_nodes(trial)
    arrays = {job.fields["ArrayJobID"] for job in chosen}
    trial.give_scripts_to(arrays | {job.id for job in chosen})
    # With the partitions as they were saved. 26.05 needs -i to start without the nodes' state.
    trial.start("-R", "-i")
    everything = jobs.read(_TO_CANCEL).values()
    left = [job for job in everything if not job.has_ended]
    cancel(scancel_name(job) for job in left if job.is_running or job.fields["ArrayJobID"] not in arrays)
    # Someone may have set them with scontrol, and they went with the nodes' state.
    run_scontrol(
        f"update NodeName={row[0]} AvailableFeatures={row[1]} ActiveFeatures={row[1]}"
        for row in features
        if len(row) == 2 and row[1] != "(null)"
    )
    return {job.id for job in everything if not job.is_waiting}


def _save_empty_nodes(trial: Trial) -> None:
    """24.11 crashes as it loads a job that shares a card, unless the nodes' saved state has their cards."""
    others = SavedState(str(trial.state_folder)).files
    trial.delete_state("job_state")
    # Only where both are named is a node still off after a restart.
    trial.files["slurm.conf"] += "SuspendProgram=/nonexistent\nResumeProgram=/nonexistent\n"
    trial.start("-R", "-i")
    trial.stop(must_save=True)
    for name, content in others.items():
        trial.delete_state(name)
        with acting_as(slurm_user()):
            (trial.state_folder / name).write_bytes(content)


def _releases(chosen: list[Job]) -> Iterator[str]:
    """Frees each job from what it waits for. The largest go first, since they speak for the others."""
    lists = {job.fields["ExcNodes"] for job in chosen} - {""}
    nodes = slurm.node_states() if lists else {}
    # Slurm lets a job exclude a node that has gone, but takes no update of that job.
    excluded = {text: ",".join(name for name in slurm.hostnames(text) if name in nodes) for text in lists}
    # The main scheduler does not go past a heterogeneous job.
    for place, job in enumerate(sorted(chosen, key=lambda job: job.is_part_of_several)):
        if job.fields["PriorityLong"] == "0":
            yield f"release {job.id}"
        command = f"update JobId={job.id} Dependency= StartTime=now Priority={len(chosen) - place}"
        yield f"{command} ExcNodeList={excluded[text]}" if (text := job.fields["ExcNodes"]) else command


def as_empty_cluster(text: str, version: str) -> str:
    settings = _EMPTY_CLUSTER | (_FROM_26_05 if version >= "26.05" else {})
    text = re.sub(r"\bPreempt(Type|Mode)=\S+", "", text)
    text = re.sub(rf"(?m)^({'|'.join(settings)})=.*", "", text)
    return with_nodes_off(text) + "".join(f"{key}={value}\n" for key, value in settings.items())


def run_scontrol(commands: Iterable[str]) -> None:
    """One process for all. What Slurm turns down shows later, as a job that does not start."""
    if script := "".join(f"{command}\n" for command in commands):
        says_yes("scontrol", stdin=script, timeout=_SECONDS)


def scancel_name(job: Job) -> str:
    """22.05 knows an array's task only as 7_1, and scancel does not take squeue's 7_[2-9%2]."""
    return re.sub(r"%\d+", "", job.fields["JobArrayID"])


def cancel(names: Iterable[str]) -> None:
    """One that has ended since is no fault, and `raise_unless_empty` finds any that stayed."""
    listed = list(set(names))
    for start in range(0, len(listed), _IDS_A_CALL):
        says_yes("scancel", "--quiet", *listed[start : start + _IDS_A_CALL], timeout=_SECONDS)


def raise_unless_empty() -> None:
    """Or a job would count as unable to start, with the old files too, for the rehearsal's own fault."""
    listing = slurm.ask("scontrol", "--all", "--details", "show", "nodes")
    if taken := re.search(r"GresUsed=\S*:[1-9]\d*[KMG]?(?=[,\s])", re.sub(r"\(\S*?\)", "", listing)):
        raise CannotRun(f"one of its nodes does not come free: {taken[0]}")
    for name, node in slurm.parse_nodes(listing).items():
        if "CLOUD" in node.flags and (node.is_busy or node.flags & {"NOT_RESPONDING", "DOWN"}):
            raise CannotRun(f"its node {name} does not come free: {node}")
