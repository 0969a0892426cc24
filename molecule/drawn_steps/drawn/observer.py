"""Keeps the queue alive and judges what became of it, from Slurm's own commands and the jobs' marks alone."""

import re
import shlex
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from drawn.jobs import FOLDER, KINDS, Kind

_REQUEST = ("Partition", "Account", "QOS", "Licenses", "Feature", "tres-per-node", "Reservation", "ReqNodes")
_COLUMNS = ("Name", "ArrayTaskID", "ArrayJobID", "State", "Reason", "NodeList", "TimeLimit", *_REQUEST)
_SQUEUE = "squeue --noheader --all --array --states=all --Format=" + shlex.quote(
    ",".join(f"{column}:|" for column in _COLUMNS)
)
_ALIVE = ("PENDING", "CONFIGURING", "RUNNING", "SUSPENDED", "COMPLETING")
# Reasons that pass by themselves. Any other is cause to let the queue run and see.
_PASSING = re.compile(r"None|Priority|Resources|Dependency$|Licenses|JobHeldUser|Reservation$|Nodes required")


@dataclass
class Job:
    name: str
    kind: Kind
    # The last line of squeue that showed it.
    seen: dict = field(default_factory=dict)
    starts: int = 0
    has_ended: bool = False

    def __str__(self):
        return f"{self.name} (job {self.seen.get('ArrayJobID')}, {self.kind.request})"

    @property
    def is_waiting(self):
        return not self.starts and self.seen.get("State", "PENDING") == "PENDING"


class Observer:
    def __init__(self, hosts):
        self._hosts = hosts
        self._serial = 0
        self.jobs = {}
        self.ended = 0
        # The kinds that Slurm could run when they were last submitted.
        self.possible = set()
        # An srun that began before this may have failed through a planted fault.
        self.excused_until = 0.0

    @property
    def alive(self):
        return [job for job in self.jobs.values() if not job.has_ended]

    def clear(self):
        """Ends every job, and forgets it."""
        script = shlex.quote(Path(__file__).with_name("job.sh").read_text())
        self._hosts.output(f"""
            mkdir -p {FOLDER}/free && cd {FOLDER} && touch free/all
            timeout 15 squeue --noheader --all --format=%F | xargs --no-run-if-empty scancel
            for _ in $(seq 60); do [ -z "$(timeout 5 squeue --noheader --all)" ] && break; sleep 0.5; done
            rm -f free/* marks job.sh && install -m 666 /dev/null marks
            printf %s {script} >job.sh""")
        self.jobs = {}

    def free(self, *names):
        """Lets jobs end: those with these names, those on these nodes, or all."""
        self._hosts.output(f"cd {FOLDER}/free && touch . {' '.join(names)}")

    def hold_again(self):
        self._hosts.output(f"rm -f {FOLDER}/free/all {FOLDER}/free/node?")

    def could_run(self, kinds):
        # It calls the nodes busy when the licences are.
        passes = "grep -qE 'to start at|nodes are busy'"
        tests = (f"{kind.sbatch('--test-only')} 2>&1 | {passes} && echo {kind.name}" for kind in kinds)
        passed = self._hosts.run("\n".join(tests), seconds=300)[1].split()
        return {kind for kind in kinds if kind.name in passed}

    def top_up(self, kinds=KINDS):
        """Submits one more of each kind that has none waiting."""
        waiting = {job.kind for job in self.alive if job.is_waiting}
        running = Counter(job.kind for job in self.alive)
        wanted = [kind for kind in kinds if kind not in waiting and running[kind] < 2 + kind.tasks]
        passed = self.could_run(wanted)
        self.possible = self.possible.difference(wanted) | passed
        names, lines = {}, []
        for kind in (kind for kind in wanted if kind in passed):
            name = self._name(kind)
            names[name] = kind
            options = [f"--parsable --job-name={name}"]
            if kind.tasks:
                options.append(f"--array=0-{kind.tasks - 1}")
            if kind.is_held:
                options.append("--hold")
            if kind.is_dependent:
                options.append("${first:+--dependency=afterok:$first}")
            lines.append(
                f"id=$({kind.sbatch(' '.join(options))}) && echo taken {name} && first=${{first:-$id}}"
            )
        if first := next((job for job in self.alive if job.starts and not job.kind.tasks), None):
            lines.insert(0, f"first={first.seen['ArrayJobID']}")
        for name in re.findall(r"(?m)^taken (\S+)", self._hosts.run("\n".join(lines), seconds=300)[1]):
            self.jobs |= {task: Job(task, names[name]) for task in names[name].names(name)}

    def fill(self, kinds=KINDS):
        """Twice, so that the kinds which find room have one waiting as well."""
        self.top_up(kinds)
        self.settle()
        self.top_up(kinds)

    def _name(self, kind):
        # slurmctld still lists the jobs of the last series, so the time is part of it.
        self._serial += 1
        return f"{kind.name}-{int(time.time()) % 100_000}-{self._serial}"

    def _read(self):
        # The marks come last, so a job that ends between the two is not taken for lost.
        ask = f"{_SQUEUE} && echo MARKS && cat {FOLDER}/marks"
        deadline = time.monotonic() + 30
        while (answer := self._hosts.run(ask, seconds=30))[0]:
            if time.monotonic() > deadline:
                raise NoQueue(f"squeue gives no answer: {answer[1][-300:]}")
            time.sleep(1)
        listing, _, marks = answer[1].partition("MARKS\n")
        rows = [
            dict(zip(_COLUMNS, line.split("|"), strict=False)) for line in listing.splitlines() if "|" in line
        ]
        queue = {f"{row['Name']}_{row['ArrayTaskID']}".removesuffix("_N/A"): row for row in rows}
        return queue, [line.split(" ", 3) for line in marks.splitlines()]

    def look(self):
        """What is wrong with the jobs, as far as one look can tell."""
        queue, marks = self._read()
        counts = Counter((name, what) for name, what, *_ in marks)
        findings = [
            f"srun failed in {self.jobs[name]}: {rest[1]}"
            for name, what, *rest in marks
            if what == "srun-failed" and name in self.jobs and int(rest[0]) > self.excused_until
        ][:1]
        for name, job in self.jobs.items():
            now, had_ended = queue.get(name), job.has_ended
            job.starts = counts[name, "start"]
            job.has_ended = had_ended or counts[name, "end"] > 0 or _used_its_time(job, now)
            self.ended += job.has_ended and not had_ended
            if harm := _harm(job, now):
                findings.append(f"{harm}: {job}")
            job.seen = now or job.seen
        return findings

    def settle(self):
        """Waits until no job is about to start or end."""
        before, deadline = None, time.monotonic() + 20
        while not (findings := self.look()) and time.monotonic() < deadline:
            now = [(job.seen.get("State"), job.starts, job.has_ended) for job in self.jobs.values()]
            is_moving = any(
                state == "COMPLETING" or (state == "RUNNING") != (starts and not has_ended)
                for state, starts, has_ended in now
            )
            if now == before and not is_moving:
                break
            before = now
            time.sleep(1)
        return findings

    def doubts(self):
        """Why a waiting job may never start. Only `run_out` can tell."""
        waiting = [job for job in self.alive if job.is_waiting]
        kinds = {job.kind for job in waiting}
        return sorted(
            {f"{kind.name}: sbatch --test-only" for kind in kinds - self.could_run(kinds)}
            | {
                f"{job.kind.name}: {job.seen['Reason']}"
                for job in waiting
                if not _PASSING.match(job.seen["Reason"])
            }
        )

    def run_out(self):
        """Lets every job end. What is wrong, and the jobs that are left when nothing moves any more."""
        self.free("all")
        if held := [job.seen["ArrayJobID"] for job in self.alive if job.seen.get("Reason") == "JobHeldUser"]:
            self._hosts.run(f"scontrol release {','.join(held)}")
        interval = re.search(r"\bsched_interval=(\d+)", self._hosts.run("scontrol show config")[1])
        patience = 25 + (int(interval[1]) if interval else 60)
        left, moved_at = None, 0.0
        while not (findings := self.look()) and self.alive:
            if len(self.alive) != left:
                left, moved_at = len(self.alive), time.monotonic()
            # On 22.05, an srun that meets a slurmctld which has just started waits for up to five minutes.
            elif time.monotonic() > moved_at + patience + 300 * any(job.starts for job in self.alive):
                break
            time.sleep(1)
        return findings, self.alive

    def can_finish(self, kinds):
        """Those kinds of which a new job runs to its end."""
        self.clear()
        for kind in kinds:
            name = self._name(kind)
            if self._hosts.run(kind.sbatch(f"--job-name={name}"))[0] == 0:
                self.jobs[name] = Job(name, kind)
        self.run_out()
        return {job.kind for job in self.jobs.values() if job.has_ended}


class NoQueue(Exception):
    pass


def _used_its_time(job, now):
    """A job that asks for no limit gets its partition's, which an edit may have made a matter of minutes."""
    return bool(now) and now["State"] == "TIMEOUT" and not job.kind.hours and now["TimeLimit"].count(":") == 1


def _items(text):
    """Slurm sorts a job's partitions by priority, and after a restart writes one licence as NAME:1."""
    return {item.removesuffix(":1") for item in text.split(",")}


def _harm(job, now):
    state = now["State"] if now else "gone from the queue"
    if job.starts > 1:
        return "rerun"
    if job.has_ended:
        return None
    if state not in _ALIVE:
        return f"lost, {state}"
    if state == "PENDING" and job.seen.get("State") == "RUNNING":
        return "requeued"
    if state == job.seen.get("State") == "PENDING":
        changed = [key for key in _REQUEST if _items(now[key]) != _items(job.seen[key])]
        # A job goes on outside a reservation that is removed.
        changed = [key for key in changed if (key, now[key]) != ("Reservation", "(null)")]
        return ", ".join(f"{key} changed from {job.seen[key]} to {now[key]}" for key in changed)
    return None
