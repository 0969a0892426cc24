"""One JSON line for each step, and a report of each failure that is enough to replay it."""

import json
import time
from collections import Counter


class Journal:
    def __init__(self, options):
        self._options = options
        self._began = time.monotonic()
        self.outcomes = Counter()
        self.failures = 0

    @property
    def is_time_up(self):
        minutes = self._options.minutes
        return minutes is not None and time.monotonic() > self._began + minutes * 60

    def note(self, number, step, outcome, findings, earlier=(), **details):
        """`earlier` holds the number and the text of each step that this one builds on."""
        options = self._options
        line = {"seed": options.seed, "system": options.system, "number": number, "step": str(step)}
        line |= {"outcome": outcome, "findings": findings, **details}
        with (options.folder / "steps.jsonl").open("a") as log:
            print(json.dumps(line), file=log)
        self.outcomes[outcome] += 1
        print(f"{number:5} {outcome:9} {step}", flush=True)
        if findings:
            self.fail(number, step, findings, earlier)

    def fail(self, number, step, findings, earlier=()):
        options = self._options
        self.failures += 1
        steps = [*earlier, (number, step)]
        replay = f"SEED={options.seed} ONLY={','.join(str(each) for each, _ in steps)}"
        report = [
            f"FAILED at step {number} of seed {options.seed}:",
            *(f"  {finding}" for finding in findings),
            "The steps from the first inventory on:",
            *(f"  {each}: {text}" for each, text in steps),
            f"Replay: make drawn-{options.series} LAB_OS={options.system} {replay}",
        ]
        print("\n".join(report), flush=True)
        with (options.folder / "failures.txt").open("a") as log:
            print(*report, "", sep="\n", file=log)

    def summary(self):
        options = self._options
        outcomes = ", ".join(f"{count} {outcome}" for outcome, count in self.outcomes.most_common())
        return (
            f"Seed {options.seed} on {options.system}: {self.outcomes.total()} steps ({outcomes}) in"
            f" {time.monotonic() - self._began:.0f} s, {self.failures} failed. See {options.folder}."
        )
