"""The series on a live cluster."""

import re
import signal
import time
from contextlib import contextmanager

from drawn.faults import StoppedDaemon
from drawn.jobs import KINDS
from drawn.observer import NoQueue, Observer
from drawn.shell import CommandFailed
from drawn.site import START
from drawn.starting import force, start_afresh
from drawn.steps import dice, draw_step

_RUN_OUT_EVERY = 15
# The kinds that run on either node alone.
_ANYWHERE = [
    kind for kind in KINDS if kind.name in ("matlab", "endless", "array", "day", "high", "dependent")
]


class Series:
    def __init__(self, site, journal, options):
        self._site, self._journal, self._options = site, journal, options
        self._observer = Observer(site.hosts)
        self._start_afresh()

    def _start_afresh(self):
        start_afresh(self._site, self._observer)
        self._earlier = []
        # The last inventory that a run has applied to all hosts.
        self._applied = self._site.variables
        # For each job, the inventory under which it was submitted.
        self._submitted_under = {}
        self._note_submissions()

    def run(self):
        options = self._options
        numbers = options.only or range(1, options.steps + 1)
        for number in numbers:
            findings, is_last = self._take(number, number == numbers[-1])
            if is_last or (findings and not options.keep_going):
                return
            # Edits that shut most jobs out would leave the later steps little to harm.
            if findings or self._is_spent:
                self._site.transcript = options.folder / f"{number}-afresh.log"
                self._start_afresh()

    def _take(self, number, is_last):
        site, observer, began = self._site, self._observer, time.monotonic()
        draw = dice(self._options.seed, number)
        step = draw_step(draw)
        site.runs, site.transcript = [], self._options.folder / f"{number}.log"
        self._is_spent, self._details = False, {}
        findings = []
        try:
            findings += self._stir(draw, step)
            waiting = sum(job.is_waiting for job in observer.alive)
            self._details |= {"running": len(observer.alive) - waiting, "waiting": waiting}
            findings += getattr(self, f"_play_{step.playbook}")(step)
            findings += observer.look()
            is_last = is_last or self._journal.is_time_up
            self._is_spent |= len(observer.possible) < len(KINDS) / 2
            if not findings:
                is_over = is_last or self._is_spent
                findings += self._prove(is_over or number % _RUN_OUT_EVERY == 0, [] if is_over else KINDS)
        except (NoQueue, CommandFailed) as trouble:
            findings.append(str(trouble))
        for run in site.runs:
            if run.status is None or "Traceback (most recent" in run.output:
                findings.append(f"{run.playbook} hung or showed a traceback: {run.complaint}")
            if "cannot be rehearsed" in run.output and not step.fault:
                findings.append(f"the rehearsal did not run, with no fault planted: {run.complaint}")
        first = next((run for run in site.runs if run.playbook.startswith(step.playbook)), None)
        self._journal.note(
            number,
            step,
            _outcome(first),
            list(dict.fromkeys(findings)),
            self._earlier,
            runs=[[run.playbook, run.status] for run in site.runs],
            said=first.complaint if first and not first.ok else None,
            jobs_ended=observer.ended,
            seconds=round(time.monotonic() - began, 1),
            **self._details,
        )
        self._earlier.append((number, step))
        return findings, is_last

    def _stir(self, draw, step):
        """Some jobs end, and others start while the run goes on. None may start into a planted fault."""
        observer = self._observer
        running = [job.name for job in observer.alive if job.starts]
        observer.free(*draw.sample(running, min(2, len(running))))
        observer.top_up()
        self._note_submissions()
        return observer.settle() if step.fault else observer.look()

    def _note_submissions(self):
        self._submitted_under = (
            dict.fromkeys(self._observer.jobs, self._site.variables) | self._submitted_under
        )

    def _prove(self, is_due, then):
        """Lets the queue run out if that is due or a job may be stranded, and `then` submits these kinds."""
        observer = self._observer
        doubts = observer.doubts()
        if doubts and not is_due:
            # Just after a start of slurmctld, the nodes may not have registered yet.
            time.sleep(3)
            if findings := observer.look():
                return findings
            doubts = observer.doubts()
        if not (doubts or is_due):
            return []
        self._details["ran_out"] = doubts or True
        findings, left = observer.run_out()
        if left and not findings:
            findings = self._stranded(left)
        elif not findings:
            observer.clear()
            observer.fill(then)
            self._note_submissions()
        return findings

    def _stranded(self, left):
        """Slurm takes some jobs that it will never run, so a kind counts only if it runs on the old files."""
        self._is_spent = True
        said = {
            job.name: f"stranded, {job.seen.get('State')} ({job.seen.get('Reason')}): {job}" for job in left
        }
        before = self._submitted_under[left[0].name]
        if before != START and force(self._site, self._observer, before):
            able = self._observer.can_finish({job.kind for job in left})
            self._details["never_could_run"] = [said[job.name] for job in left if job.kind not in able]
            left = [job for job in left if job.kind in able]
        return [said[job.name] for job in left]

    @contextmanager
    def _during(self, fault):
        # With a short timeout, Slurm itself would end the jobs of a node whose daemon is stopped.
        is_hasty = "SlurmdTimeout" in self._site.variables["all"]["slurm_config"]
        if fault is None or (is_hasty and isinstance(fault, StoppedDaemon)):
            self._details |= {"fault_left_out": True} if fault else {}
            yield
            return
        self._observer.excused_until = float("inf")
        try:
            with fault.planted(self._site, self._observer):
                yield
        finally:
            # Nodes take a moment to find a controller that is back.
            self._observer.excused_until = time.time() + 10

    def _must(self, playbook, *options, **variables):
        run = self._site.play(playbook, *options, **variables)
        return [] if run.ok else [f"{playbook}.yml failed for no fault of the admin's: {run.complaint}"]

    def _play_site(self, step):
        site, before = self._site, self._site.variables
        site.variables = step.edit.applied_to(before)
        is_sound = before == self._applied
        with self._during(step.fault):
            run = site.play("site", *step.options, meanwhile=self._killer(step.killed_after))
            if not run.ok or "--check" in step.options:
                site.variables = before
        if run.status == -signal.SIGKILL:
            site.hosts.run("while [ -e /run/slurmwright.lock ]; do sleep 0.3; done", seconds=70)
            # The admin either goes on with the edit, or thinks better of it.
            if step.killed_after % 2:
                site.variables = step.edit.applied_to(before)
                run = site.play("site")
        is_partial = any(option.startswith(("--limit", "--check")) for option in step.options)
        if run.ok:
            self._applied = self._applied if is_partial else site.variables
            return []
        site.variables = before
        findings = []
        if step.edit.is_harmless and run.status != -signal.SIGKILL and not (step.fault or is_partial):
            findings.append(f"a harmless edit was not accepted: {run.complaint}")
        elif _outcome(run) != "refused":
            findings += self._must("site")
        # An edit that only some hosts have seen may be the cause.
        self._is_spent |= bool(findings)
        return findings if is_sound else []

    def _killer(self, tasks):
        def kill_when_due(process):
            if (
                tasks
                and self._site.transcript.read_text().partition("Plan for Slurm")[2].count("TASK [") >= tasks
            ):
                process.kill()

        return kill_when_due

    @contextmanager
    def _emptied_once_drained(self, node):
        """Gives what to call during the run."""
        next_look = 0.0

        def free_if_drained(process):
            nonlocal next_look
            if time.monotonic() > next_look:
                is_drained = (
                    "drain" in self._site.hosts.run(f"sinfo --noheader --nodes={node} --format=%T")[1]
                )
                self._observer.free(node) if is_drained else self._observer.hold_again()
                next_look = time.monotonic() + 2

        yield free_if_drained
        self._observer.hold_again()

    def _play_maintain(self, step):
        with self._emptied_once_drained(step.node) as meanwhile:
            return self._must("maintain", meanwhile=meanwhile, nodes=step.node, slurm_drain_timeout=60)

    def _play_remove_node(self, step):
        observer = self._observer
        if step.is_spare:
            if findings := self._prove(is_due=True, then=_ANYWHERE):
                return findings
            if self._is_spent:
                return []
        with self._emptied_once_drained(step.node) as meanwhile:
            run = self._site.play("remove_node", meanwhile=meanwhile, nodes=step.node, slurm_drain_timeout=60)
        findings = observer.look()
        if run.ok and not findings:
            findings = self._prove(is_due=False, then=_ANYWHERE)
        return findings + self._play_add_node(step)

    def _play_add_node(self, step):
        return self._must("add_node", nodes=step.node)

    def _play_rotate_munge_key(self, step):
        """It switches only when no job runs, so on a busy cluster giving up is the right result."""
        findings = self._must("rotate_munge_key", slurm_drain_timeout=5)
        return [finding for finding in findings if "a switch can end jobs" not in finding]

    def _play_backup(self, step):
        return self._must("backup", slurm_backup_to=str(self._options.folder / "backups"))

    def _play_restore(self, step):
        """By the time of the restore, jobs have ended and started that the backup knows nothing of."""
        if findings := self._play_backup(step) or self._stir(dice(0, 0), step):
            return findings
        archive = max(
            (self._options.folder / "backups").glob("*.tar.gz"), key=lambda path: path.stat().st_mtime
        )
        with self._during(step.fault):
            self._site.play(
                "restore", slurm_restore_from=str(archive), slurm_restore_overwrite=step.overwrite
            )
        return []

    def _play_doctor(self, step):
        self._site.play("doctor")
        return []


def _outcome(run):
    if run is None:
        return "not run"
    if run.status == -signal.SIGKILL:
        return "killed"
    if run.ok:
        return "accepted"
    return "failed" if re.search(r"changed=[1-9]", run.output) else "refused"
