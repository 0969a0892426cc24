"""Both series, with the number of steps and the seed that the environment gives, or their small defaults."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize("series", ["rehearsal", "cluster"])
def test_no_job_is_lost_rerun_or_stranded(series):
    done = subprocess.run(
        [sys.executable, "-m", "drawn", series],
        cwd=Path(__file__).parents[1],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == 0, done.stdout
