"""Runs a short test job on nodes, and says for each whether it ran, failed or was not run."""

from __future__ import annotations

import enum
import re
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from ansible.module_utils._slurmwright import registration, slurm, test_job_reservation
from ansible.module_utils._slurmwright.daemon_logs import with_advice
from ansible.module_utils._slurmwright.gpus import proof
from ansible.module_utils._slurmwright.slurm import NodeState
from ansible.module_utils._slurmwright.system import Failed, run
from ansible.module_utils._slurmwright.typed_dicts.nodes import JobOutcome

JOB_NAME = "slurmwright-proof"
# So few that their jobs can all run at once, and end before the reservation does.
_BATCH = 128
# What a test job asks for beside users' jobs. On an idle node it takes the site's default, as a user's would.
_MEMORY_MB = 128
# For the job that uses each GPU in turn. A CUDA context takes a few hundred MB.
_CUDA_MEMORY_MB = 2048
_PING_SECONDS = 20
_EPILOG_SECONDS = 60
_REFUSED = "Unable to allocate resources"
_TRY_LATER = re.compile(r"nodes are busy|node not available|Immediate execution impossible|deferred")
# These are about the user or the queue, and say nothing of the node.
_SITE_RULES = re.compile(
    r"Invalid (account|qos|wckey|user)|accounting/QOS policy|Resource temporarily unavailable", re.IGNORECASE
)
_NODE_CANNOT = re.compile(r"node configuration is not available|topology|switch", re.IGNORECASE)


class Status(enum.Enum):
    RAN = "ran"
    FAILED = "failed"
    NOT_RUN = "not run"


class Outcome(NamedTuple):
    status: Status
    # The kind of job that ran, or else the reason.
    detail: str

    def __bool__(self) -> bool:
        raise TypeError("Compare the status: a test job that was not run has neither passed nor failed.")


TURNED_OFF = Outcome(Status.NOT_RUN, "slurm_test_jobs is false")
_NO_ROOM = Outcome(Status.NOT_RUN, "users' jobs leave no room")
_WOULD_PREEMPT = Outcome(Status.NOT_RUN, "it could preempt the jobs there")


class _Job(NamedTuple):
    user: str
    partition: str
    is_beside_others: bool
    limits_memory: bool
    # All that the node has, or 0 for a job without one.
    gpus: int
    cuda_memory_mb: int
    confines_devices: bool

    @property
    def title(self) -> str:
        return "GPU job" if self.gpus else "job"

    def start(self, nodes: list[str], wait: int = 1) -> str | None:
        """None if it ran, and otherwise what srun or the job said.

        With a wait of 1, Slurm answers at once, and with the true reason if it cannot start the job.
        """
        try:
            if self.gpus:
                return self._use_gpus(nodes, wait)
            options = [f"--mem={_MEMORY_MB}"] * self.limits_memory
            printed = self._srun(nodes, wait, *options, "printenv", "SLURMD_NODENAME")
        except Failed as failure:
            return failure.err
        return None if set(nodes) <= set(printed.split()) else ""

    def _use_gpus(self, nodes: list[str], wait: int) -> str | None:
        """First one GPU, as a user would ask for it. Then all of them, for a kernel on each."""
        printed = self._srun(nodes, wait, "--gres=gpu:1", *proof.COMMAND, "count", stdin=proof.PROGRAM)
        with_one = proof.reports_in(printed)
        if fault := next(filter(None, (proof.fault_with_one(with_one.get(node)) for node in nodes)), None):
            return fault
        _wait_for_epilogs(nodes)
        # Unless it names CPUs and memory, a site's defaults for each GPU could exceed the node.
        options = [f"--gres=gpu:{self.gpus}", "--cpus-per-task=1", f"--mem={self.cuda_memory_mb}"]
        printed = self._srun(nodes, wait, *options, *proof.COMMAND, "prove", stdin=proof.PROGRAM)
        with_all = proof.reports_in(printed)
        faults = (
            proof.fault_with_all(with_all.get(node), with_one[node], self.gpus, self.confines_devices)
            for node in nodes
        )
        return next(filter(None, faults), None)

    def _srun(self, nodes: list[str], wait: int, *words: str, stdin: str = "") -> str:
        command = ["setpriv", f"--reuid={self.user}", f"--regid={self.user}", "--clear-groups", "srun"]
        command += [f"--job-name={JOB_NAME}", "--time=1", "--chdir=/", f"--immediate={wait}"]
        command += [f"--reservation={test_job_reservation.own_name()}", f"--partition={self.partition}"]
        command += [f"--nodelist={','.join(nodes)}", f"--nodes={len(nodes)}", f"--ntasks={len(nodes)}"]
        return run(*command, *words, timeout=wait + 70, stdin=stdin)


def _wait_for_epilogs(nodes: list[str]) -> None:
    own = (f"--reservation={test_job_reservation.own_name()}", f"--nodelist={','.join(nodes)}")
    deadline = time.monotonic() + _EPILOG_SECONDS
    while slurm.queue("%i", *own).strip() and time.monotonic() < deadline:
        time.sleep(0.1)


def as_data(outcomes: dict[str, Outcome]) -> dict[str, JobOutcome]:
    return {name: {"status": each.status.value, "detail": each.detail} for name, each in outcomes.items()}


def with_status(outcomes: dict[str, Outcome], status: Status) -> dict[str, str]:
    return {name: each.detail for name, each in outcomes.items() if each.status is status}


def is_cluster_full(outcomes: dict[str, Outcome]) -> bool:
    """No test job ran, and users' jobs were in the way."""
    was_busy = any(each in (_NO_ROOM, _WOULD_PREEMPT) for each in outcomes.values())
    return was_busy and not with_status(outcomes, Status.RAN)


def try_nodes(nodes: dict[str, NodeState], drained: frozenset[str] = frozenset()) -> dict[str, Outcome]:
    """An outcome for each node. Those in `drained` are resumed for the test, and stay so only if it ran."""
    settings = slurm.settings() if nodes else {}
    outcomes = {
        name: Outcome(Status.NOT_RUN, why)
        for name, node in nodes.items()
        if (why := _why_not(node, name in drained, settings))
    }
    names = [name for name in nodes if name not in outcomes]
    for start in range(0, len(names), _BATCH):
        batch = {name: nodes[name] for name in names[start : start + _BATCH]}
        try:
            outcomes |= _try_batch(batch, drained, settings)
        except (test_job_reservation.NoAccessError, slurm.NoAnswer) as error:
            outcomes |= dict.fromkeys(batch, Outcome(Status.FAILED, str(error)))
    return outcomes


def _why_not(node: NodeState, is_to_resume: bool, settings: dict[str, str]) -> str | None:
    if node.is_out_of_service and not is_to_resume:
        return f"it is out of service ({node.reason or 'no reason given'})"
    if node.is_powered_down:
        return "it is powered down, or not there yet"
    if not node.partitions and not is_to_resume:
        return "it is in no partition"
    lacks_memory = _counts_memory(settings) and node.free_memory_mb < _MEMORY_MB
    if node.is_busy and (node.free_cpus < 1 or lacks_memory):
        return _NO_ROOM.detail
    if node.is_busy and settings.get("PreemptMode") != "OFF":
        return _WOULD_PREEMPT.detail
    return None


def _counts_memory(settings: dict[str, str]) -> bool:
    """Where Slurm does not, nodes are often declared with no RealMemory, and so have 1 MB."""
    return "MEMORY" in settings.get("SelectTypeParameters", "")


def _cuda_memory(node: NodeState, settings: dict[str, str]) -> int:
    """0 asks for no limit. Over one of the site's limits, Slurm would refuse the job or add CPUs."""
    limits = [
        int(limit)
        for key in ("MaxMemPerNode", "MaxMemPerCPU")
        if (limit := settings.get(key, "")).isdecimal()
    ]
    is_limited = _counts_memory(settings) and node.gpu_count and not node.is_busy
    return min(_CUDA_MEMORY_MB, node.free_memory_mb, *filter(None, limits)) if is_limited else 0


def _try_batch(
    nodes: dict[str, NodeState], drained: frozenset[str], settings: dict[str, str]
) -> dict[str, Outcome]:
    usable, own = test_job_reservation.open_partitions(), test_job_reservation.own_name()
    partitions = {
        name: min(usable.intersection(node.partitions), default=own) for name, node in nodes.items()
    }
    to_resume = {name: node for name, node in nodes.items() if name in drained}
    outcomes: dict[str, Outcome] = {}
    shut_out = [name for name in nodes if partitions[name] == own]
    with test_job_reservation.partition(shut_out), test_job_reservation.reservation(list(nodes)) as user:
        try:
            if complaints := slurm.resume(to_resume):
                raise test_job_reservation.NoAccessError(f"Slurm would not resume it: {' '.join(complaints)}")
            # Slurm takes a resumed node for silent until its next ping.
            if to_resume:
                registration.wait_for(list(to_resume), _PING_SECONDS, knock=[])
            jobs = {
                name: _Job(
                    user,
                    partitions[name],
                    is_beside_others=node.is_busy,
                    limits_memory=node.is_busy and _counts_memory(settings),
                    gpus=0 if node.is_busy else node.gpu_count,
                    cuda_memory_mb=_cuda_memory(node, settings),
                    confines_devices=settings.get("ConstrainDevices") == "yes"
                    and "cgroup" in settings.get("TaskPlugin", ""),
                )
                for name, node in nodes.items()
            }
            outcomes = _run_jobs(jobs, settings)
        finally:
            # Before the reservation goes, so that no user's job gets in.
            passed = with_status(outcomes, Status.RAN)
            slurm.drain({name: node.reason for name, node in to_resume.items() if name not in passed})
    # An epilog that fails drains the node only after the job.
    for name, node in slurm.node_states().items():
        if name in passed and node.is_broken:
            outcomes[name] = _went_out(node)
    return outcomes


def _went_out(node: NodeState) -> Outcome:
    status = Status.FAILED if node.is_broken else Status.NOT_RUN
    return Outcome(status, f"it went out of service during a test job ({node.reason})")


def _run_jobs(jobs: dict[str, _Job], settings: dict[str, str]) -> dict[str, Outcome]:
    """Nodes that are alike share one job. Only if that does not run does each get its own."""
    alike: dict[_Job, list[str]] = {}
    for name, job in jobs.items():
        alike.setdefault(job, []).append(name)
    shared = {job: names for job, names in alike.items() if len(names) > 1 and _may_share(settings)}
    with ThreadPoolExecutor(_BATCH) as pool:
        answers = dict(zip(shared, pool.map(_Job.start, shared, shared.values())))
        ran = {job for job, errors in answers.items() if errors is None}
        rest = {name: job for name, job in jobs.items() if job not in ran}
        outcomes = dict(zip(rest, pool.map(partial(_run_alone, settings), rest, rest.values())))
    return {name: outcomes.get(name, Outcome(Status.RAN, job.title)) for name, job in jobs.items()}


def _may_share(settings: dict[str, str]) -> bool:
    """On 22.05, if a job's prolog fails on several nodes, slurmd drains them every 15 s for minutes."""
    return settings.get("Prolog", "(null)") == "(null)" or settings["SLURM_VERSION"] >= "24.11"


def _run_alone(settings: dict[str, str], name: str, job: _Job) -> Outcome:
    errors = job.start([name])
    if errors and _TRY_LATER.search(errors) and not job.is_beside_others:
        node = slurm.node_states(name).get(name)
        if node is not None and node.is_out_of_service:
            # Perhaps the shared job's prolog failed there.
            return _went_out(node)
        # With defer, only the scheduler's next round starts a job.
        errors = job.start([name], wait=70 if "defer" in settings.get("SchedulerParameters", "") else 10)
    if errors is None:
        return Outcome(Status.RAN, job.title)
    words = _errors_in(errors) or "it did not print the node's name"
    if _is_kept_out(errors, settings):
        if job.gpus:
            return _run_alone(settings, name, job._replace(gpus=0))
        return Outcome(Status.NOT_RUN, f"the cluster's access rules keep the user {job.user} out ({words})")
    if _REFUSED in errors:
        node = slurm.node_states(name).get(name)
        if _TRY_LATER.search(errors) and (job.is_beside_others or (node is not None and node.is_busy)):
            return _NO_ROOM
        if settings.get("TopologyPlugin") in ("topology/tree", "topology/block"):
            words += ". Check that topology.conf lists the node"
    return Outcome(Status.FAILED, f"a test {job.title} failed: {words}")


def _is_kept_out(errors: str, settings: dict[str, str]) -> bool:
    if "cli_filter plugin terminated" in errors:
        return True
    if _REFUSED not in errors or _NODE_CANNOT.search(errors) or _TRY_LATER.search(errors):
        return False
    # A job_submit plugin may refuse with any words.
    return bool(_SITE_RULES.search(errors)) or settings.get("JobSubmitPlugins", "(null)") != "(null)"


def _errors_in(errors: str) -> str:
    """The first ones, since the later ones only follow from them."""
    lines = [re.sub(r"^(srun|slurmstepd\S*): (error: )?", "", line).strip() for line in errors.splitlines()]
    said = [line.rstrip(".") for line in lines if line and not re.match(r"job \d+ (queued|has been)", line)]
    return "; ".join(with_advice(list(dict.fromkeys(said))[:4]))
