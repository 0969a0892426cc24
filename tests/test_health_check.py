"""The health check's decisions. The scenario sick_nodes runs it under slurmd."""

import runpy
from pathlib import Path

import pytest

PROGRAM = runpy.run_path(str(Path(__file__).parents[1] / "roles/health_check/files/slurmwright_health.py"))
OURS = "slurmwright: health: "
DRAIN = ["State=DRAIN", f"Reason={OURS}/ is full"]


@pytest.mark.parametrize(
    ("state", "reason", "when_sick", "when_well"),
    [
        ("MIXED", None, DRAIN, []),
        ("DOWN+NOT_RESPONDING", "Not responding", DRAIN, []),
        ("IDLE+DRAIN", f"{OURS}/ is full", [], ["State=UNDRAIN"]),
        ("DOWN+DRAIN", f"{OURS}/data is not mounted", DRAIN, ["State=RESUME"]),
        ("IDLE+DRAIN", "new fan", [], []),
        ("IDLE+DRAIN", f"not {OURS}", [], []),
        ("DOWN", "new fan", [], []),
        ("IDLE+DRAIN", "slurmwright: maintenance", [], []),
    ],
)
def test_it_touches_only_a_free_node_or_its_own_drain(state, reason, when_sick, when_well):
    listing = f"NodeName=n1\n   State={state} Weight=1\n" + f"   Reason={reason} [root@2026-01-01]\n" * bool(
        reason
    )
    assert PROGRAM["next_state"](listing, OURS, ["/ is full"]) == when_sick
    assert PROGRAM["next_state"](listing, OURS, []) == when_well


def test_it_needs_the_mounts_that_the_boot_waits_for_and_those_of_the_network():
    fstab = """
        # /dev/sdb1 /old ext4 defaults 0 2
        UUID=1\t/\text4\terrors=remount-ro 0 1\r
        /dev/sda2 none swap sw 0 0
        /dev/sr0 /media/cdrom0 udf,iso9660 user,noauto 0 0
        /dev/sdc1 /backup ext4 nofail 0 2
        server:/home /home nfs4 nofail,_netdev 0 0
        tmpfs /fast\\040disk tmpfs
    """
    assert PROGRAM["needed_mounts"](fstab) == ["/", "/home", "/fast disk"]
