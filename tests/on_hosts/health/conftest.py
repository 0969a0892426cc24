import json
import sys

import pytest
from ansible.module_utils._slurmwright.health import program

from gpukit import Card, Smi
from hostkit import node_listing

CARDS = [
    {"file": "/dev/nvidia1", "bus": "0000:1a:00", "slices": 0},
    {"file": "/dev/nvidia0", "bus": "0000:1b:00", "slices": 0},
]
CHECKS = {"devices": ["/dev/nvidia0"], "cards": CARDS, "ignored_cards": ["0000:1c:00"]}
CHECKS |= {"mounts": ["/data"], "disks": ["/tmp"], "disk_percent": 95}


@pytest.fixture
def cards(host):
    return Smi(host, Card(1), Card(0), Card(2, "DGX Display"))


@pytest.fixture
def check(host, cards, monkeypatch, capsys):
    """Runs the program with some of its checks replaced, and gives its exit status and what it printed."""
    for quiet in ("sh -c", "journalctl", "scontrol update"):
        host.programs.script(quiet)
    host.programs.script("df", "Use% IUse%\n 94% -\n")
    host.programs.script("scontrol show node n1", node_listing(n1="MIXED"))
    monkeypatch.setenv("PATH", "")

    def run(*arguments, is_on=True, **checks):
        settings = {"node": "n1", "reason": "slurmwright: health: ", "may_return": True}
        settings["checks"] = CHECKS | checks if is_on else None
        host.write("/var/lib/slurmwright/health.json", json.dumps(settings))
        monkeypatch.setattr(sys, "argv", ["slurmwright-health", *arguments])
        return program.main(), *capsys.readouterr()

    return run
