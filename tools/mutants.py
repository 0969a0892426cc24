"""Plants faults in the files of mutants.txt, one at a time, and counts how many the unit tests catch.

Run it through `make mutants`, which keeps the faults away from the real machine. `mutmut run` would start
pytest anew for each fault. Here one pytest session forks, and runs the tests that reach the faulty statement.
"""

import argparse
import difflib
import gc
import os
import signal
import sys
import threading
import time
from collections import defaultdict
from os import _exit
from pathlib import Path
from types import FrameType, FunctionType
from typing import Any, NamedTuple

import pytest

from tools.planting import Mutant, loaded_functions, mutants_of, plant

_GOAL_PERCENT = 90
# A child's exit statuses.
_CAUGHT, _NOT_PLANTED = 1, 2


class Target(NamedTuple):
    path: Path
    # All of them, if this is empty.
    functions: list[str]
    tests: list[Path]


def _read_targets() -> list[Target]:
    targets = []
    for line in Path(__file__).with_suffix(".txt").read_text().splitlines():
        if line and not line.startswith("#"):
            subject, *tests = line.split()
            path, _, functions = subject.partition("::")
            names = functions.split(",") if functions else []
            targets.append(Target(Path(path), names, [Path(test).resolve() for test in tests]))
    return targets


class Campaign:
    """A pytest plugin."""

    def __init__(self, targets: list[Target], shows_survivors: bool) -> None:
        self._targets, self._shows_survivors = targets, shows_survivors
        self._filenames = {str(target.path.resolve()) for target in targets}
        self._reaching: dict[tuple[str, int], set[pytest.Item]] = defaultdict(set)
        self._seconds: dict[pytest.Item, float] = {}
        self._is_child = False
        self.caught = self.planted = 0

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Any:
        """Notes which lines each test reaches, in the first run, which has no fault."""
        if self._is_child:
            return (yield)
        started = time.process_time()

        def note(frame: FrameType, event: str, _: Any) -> Any:
            if frame.f_code.co_filename not in self._filenames:
                return None
            self._reaching[frame.f_code.co_filename, frame.f_lineno].add(item)
            return note

        sys.settrace(note)
        threading.settrace(note)
        try:
            return (yield)
        finally:
            sys.settrace(None)
            threading.settrace(None)
            self._seconds[item] = time.process_time() - started

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        if self._is_child and call.excinfo and not call.excinfo.errisinstance(pytest.skip.Exception):
            _exit(_CAUGHT)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Any:
        result = yield
        if not session.testsfailed:
            print()
            loaded = [loaded_functions(target.path) for target in self._targets]
            gc.freeze()
            for target, functions in zip(self._targets, loaded, strict=True):
                self._try_file(target, functions)
        return result

    def _try_file(self, target: Target, loaded: list[FunctionType]) -> None:
        mutants = [m for m in mutants_of(target.path) if m.function in (target.functions or [m.function])]
        names = dict.fromkeys(mutant.function for mutant in mutants)
        if not mutants or set(target.functions) - names.keys():
            pytest.exit(f"{target.path} lacks a function that mutants.txt names.")
        own = [test for test in self._seconds if any(map(test.path.is_relative_to, target.tests))]
        order, survivors = sorted(own, key=self._seconds.__getitem__), []
        filename, checked = str(target.path.resolve()), set[tuple[str, pytest.Item]]()
        for mutant in mutants:
            reaching = {test for line in mutant.lines for test in self._reaching[filename, line]}
            catcher = self._catcher(mutant, loaded, [test for test in order if test in reaching])
            if not catcher:
                survivors.append(mutant)
                continue
            if (mutant.function, catcher) not in checked:
                checked.add((mutant.function, catcher))
                if self._catcher(mutant._replace(faulty=mutant.sound), loaded, [catcher]):
                    pytest.exit(f"With no fault, this fails when it is run again: {catcher.nodeid}")
            # It is likely to catch the next one too.
            order.insert(0, order.pop(order.index(catcher)))
        self.planted += len(mutants)
        self.caught += len(mutants) - len(survivors)
        print(_row(len(mutants) - len(survivors), len(mutants), str(target.path)), flush=True)
        if self._shows_survivors:
            for mutant in survivors:
                changes = difflib.unified_diff(mutant.sound.splitlines(), mutant.faulty.splitlines(), n=0)
                faulty = " ".join(line[1:].strip() for line in list(changes)[2:] if line.startswith("+"))
                print(f"      {mutant.lines[0]}: {faulty or '(a line is gone)'}")

    def _catcher(
        self, mutant: Mutant, loaded: list[FunctionType], tests: list[pytest.Item]
    ) -> pytest.Item | None:
        """The first of the tests that fails with the fault in place."""
        reading, writing = os.pipe()
        sys.stdout.flush()
        if not (child := os.fork()):
            try:
                plant(mutant, loaded)
                self._run_in_child(tests, writing)
            finally:
                _exit(_NOT_PLANTED)
        os.close(writing)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        with os.fdopen(reading, "rb") as pipe:
            begun = len(pipe.read1())
        if status == _NOT_PLANTED:
            pytest.exit(f"A fault could not be tried in {mutant.function}, line {mutant.lines[0]}.")
        return tests[begun - 1] if status else None

    def _run_in_child(self, tests: list[pytest.Item], pipe: int) -> None:
        """Writes a byte for each test that it begins."""
        self._is_child = True
        for test in tests:
            os.write(pipe, b".")
            test.config.pluginmanager.set_blocked("terminalreporter")
            # A fault that makes a test spin or hang is caught. CPU time does not depend on the load.
            signal.setitimer(signal.ITIMER_PROF, 2 + 5 * self._seconds[test])
            signal.alarm(300)
            test.ihook.pytest_runtest_protocol(item=test, nextitem=None)
        _exit(0)


def _row(caught: int, planted: int, name: str) -> str:
    return f"{1000 * caught // planted / 10:5.1f}% {caught:5} of {planted:<5} {name}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", help="only the listed files whose path holds one of these")
    parser.add_argument("--survivors", action="store_true", help="show each fault that no test caught")
    options = parser.parse_args()
    targets = [t for t in _read_targets() if any(part in str(t.path) for part in options.files or [""])]
    if not targets:
        parser.error("tools/mutants.txt lists no such file.")
    campaign = Campaign(targets, options.survivors)
    tests = sorted({str(test) for target in targets for test in target.tests})
    arguments = ["--quiet", "--exitfirst", "-p", "no:cacheprovider", "--hypothesis-profile=mutants", *tests]
    if status := pytest.main(arguments, plugins=[campaign]):
        sys.exit(status)
    print(_row(campaign.caught, campaign.planted, "in all"))
    if 100 * campaign.caught < _GOAL_PERCENT * campaign.planted:
        sys.exit(f"That is below {_GOAL_PERCENT}%. SURVIVORS=1 shows the faults that no test caught.")


if __name__ == "__main__":
    main()
