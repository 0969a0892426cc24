"""Labs that start side by side take turns at what they share."""

import subprocess
import sys

import pytest

from slurmwright._lab import shell

SECOND_LAB = """
from slurmwright._lab import shell
print("asking", flush=True)
with shell.in_turn():
    print("my turn")
"""


def test_a_second_lab_waits_for_the_first():
    with shell.in_turn():
        second = subprocess.Popen([sys.executable, "-c", SECOND_LAB], stdout=subprocess.PIPE, text=True)
        assert second.stdout.readline() == "asking\n"
        with pytest.raises(subprocess.TimeoutExpired):
            second.wait(1)
    assert second.communicate()[0] == "my turn\n"
