"""The series against the rehearsal alone. Each step edits the first inventory, and nothing goes live."""

import difflib
import itertools
import re
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

from drawn.edits import draw_edit
from drawn.expected import expect
from drawn.observer import Observer
from drawn.rehearser import Rehearser
from drawn.site import START
from drawn.starting import start_afresh
from drawn.steps import dice
from slurmwright._base.faults import Refusal

# The outcomes of steps that reached the rehearsal. Only these count towards STEPS.
_REHEARSED = ("passed", "harmful", "rejected", "untried", "broke")
_BATCH = 100
# Before the shortest time limit in the queue is over.
_QUEUE_SECONDS = 3600
# All that a rehearsal must leave as it was.
_LIVE = """
squeue --noheader --all --array --sort=i --format='%i %T %N %l %P %q %a %v %W %f %b'
sinfo --noheader --all --Node --format='%N %P %a %T %f %G %l' | sort; scontrol --oneliner show reservations
scontrol show config | sed '1d; /NEXT_JOB_ID/d'
sacctmgr -nP show assoc; sacctmgr -nP show qos; sacctmgr -nP show cluster; sacctmgr -nP show tres
find /etc/slurm /var/lib/slurmwright /etc/hosts -type f -exec cksum {} + | sort
ps -e -o pid=,comm= | grep -E 'slurm|maria|mysql|munge'
find /tmp /var/tmp /run -maxdepth 1 ! -name slurmwright-rehearsed.json ! -name 'systemd-private-*' | sort
hostname; findmnt --list --noheadings -o TARGET | grep -v ^/run/; ip -brief address
"""


class Series:
    def __init__(self, site, journal, options):
        self._site, self._journal, self._options = site, journal, options
        self._observer = Observer(site.hosts)

    def _start_afresh(self):
        start_afresh(self._site, self._observer)
        assert not (findings := self._observer.settle()), findings
        self._rehearser = Rehearser(self._site)
        self._live, self._filled_at = self._site.hosts.output(_LIVE), time.monotonic()

    def run(self):
        options, journal = self._options, self._journal
        numbers = iter(options.only or itertools.count(1))
        is_spoilt = True
        with ThreadPoolExecutor(options.workers) as pool:
            while batch := list(itertools.islice(numbers, self._next_batch_size())):
                if is_spoilt or time.monotonic() > self._filled_at + _QUEUE_SECONDS:
                    self._start_afresh()
                for note in pool.map(self._take, batch):
                    journal.note(**note)
                if is_spoilt := self._traces():
                    earlier = [(number, draw_edit(dice(options.seed, number))) for number in batch]
                    journal.fail(*earlier[-1], is_spoilt, earlier[:-1])
        findings, left = self._observer.run_out()
        if findings or left:
            journal.fail(0, "the queue runs to its end", [*findings, *(f"stranded: {job}" for job in left)])

    def _next_batch_size(self):
        options, journal = self._options, self._journal
        if journal.is_time_up or (journal.failures and not options.keep_going):
            return 0
        done = sum(journal.outcomes[outcome] for outcome in _REHEARSED)
        return _BATCH if options.only else min(_BATCH, options.steps - done)

    def _traces(self):
        """Looked for between batches, when no rehearsal is under way."""
        now = self._site.hosts.run(_LIVE)[1]
        changes = difflib.unified_diff(self._live.splitlines(), now.splitlines(), n=0)
        lines = [line for line in changes if re.match(r"[+-](?![+-])", line)]
        return self._observer.look() + [f"the live controller differs: {line}" for line in lines[:10]]

    def _take(self, number):
        edit, began = draw_edit(dice(self._options.seed, number)), time.monotonic()
        expected = expect(edit, self._observer.alive, self._options.system)
        try:
            outcome, said, findings = self._try(edit, expected)
        except Exception:
            outcome, said, findings = "crashed", None, [traceback.format_exc()]
        if edit.is_harmless and outcome not in ("passed", "no change"):
            findings = findings or [f"a harmless edit was not accepted: {said}"]
        details = {"said": said, "is_modelled": bool(expected), "seconds": round(time.monotonic() - began, 1)}
        return {"number": number, "step": edit, "outcome": outcome, "findings": findings, **details}

    def _try(self, edit, expected):
        if (edited := edit.applied_to(START)) == START:
            return "no change", None, []
        # Edits that a written rule would stop are worth rehearsing too.
        extra = {} if edit.is_harmless else {"slurm_allow_job_loss": True}
        try:
            change = self._rehearser.plan(edited, **extra)
        except Refusal as refusal:
            return "invalid", str(refusal), []
        result, printed = self._rehearser.rehearse(change["rehearsal"] | {"may_lose_jobs": False})
        if result is None or "Traceback" in printed:
            return "broke", printed, [f"no verdict: {printed}"]
        if not result.get("failed"):
            return "passed", None, _judge(expected, None)
        said = result["msg"]
        if "cannot be rehearsed" in said:
            return "untried", said, [f"no verdict: {said}"]
        if "rejects the new configuration" in said:
            return (
                "rejected",
                said,
                [f"valid files were rejected: {said}"] if expected and not expected.touched else [],
            )
        return "harmful", said, _judge(expected, said)


def _judge(expected, refusal):
    if expected is None:
        return []
    if refusal is None:
        return [
            f"it passed, but harms jobs {sorted(expected.harmed or expected.touched)}"
        ] * expected.must_refuse
    named = set(re.findall(r"(\d+)(?:_\S+)? \(\w+, \w+\)", refusal))
    wrong = {
        "names jobs that it does not harm": named - expected.touched,
        "leaves out jobs that it harms": set()
        # Beside a job that it would end, the waiting ones may go untried.
        if re.search(r"and \d+ more|would end \d", refusal)
        else expected.harmed - named,
    }
    findings = [f"the refusal {what}, {sorted(ids)}: {refusal}" for what, ids in wrong.items() if ids]
    return findings if named else [f"the refusal names no job: {refusal}"]
