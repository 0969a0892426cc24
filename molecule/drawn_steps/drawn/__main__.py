"""Runs one series. Its settings come from the environment, as "Drawn steps" in docs/lab.md lists them."""

import os
import signal
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from drawn import on_cluster, on_rehearsal
from drawn.journal import Journal
from drawn.site import Site

_SERIES = {"cluster": (on_cluster.Series, 12), "rehearsal": (on_rehearsal.Series, 40)}


@dataclass(frozen=True)
class Options:
    series: str
    system: str
    seed: int
    steps: int
    only: list[int]
    minutes: float | None
    keep_going: bool
    workers: int
    folder: Path


def main(series):
    given = {name: value for name, value in os.environ.items() if value}
    run_series, steps = _SERIES[series]
    system, seed = given.get("LAB_OS", "debian13"), int(given.get("SEED", 1))
    options = Options(
        series,
        system,
        seed,
        steps=int(given.get("STEPS", steps)),
        only=[int(number) for number in given.get("ONLY", "").split(",") if number],
        minutes=float(given["MINUTES"]) if "MINUTES" in given else None,
        keep_going=given.get("KEEP_GOING") == "1",
        workers=int(given.get("WORKERS", 3)),
        folder=Path(tempfile.mkdtemp(prefix=f"drawn-{series}-{system}-{seed}-")),
    )
    print(f"Seed {seed}. The steps and the runs' output go to {options.folder}.", flush=True)
    site = Site(given.get("SLURMWRIGHT_LAB", f"drawn-{series}-{system}"), system, options.folder)
    journal = Journal(options)
    try:
        run_series(site, journal, options).run()
    finally:
        print(journal.summary())
    return 1 if journal.failures else 0


if __name__ == "__main__":
    # So that a planted fault is mended on the way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.exit(main(sys.argv[1]))
