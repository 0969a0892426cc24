"""A module that changes a live cluster never guesses: a role that leaves an option out changes nothing."""

import pytest

from library import slurmwright_daemon, slurmwright_rehearse
from roles.associations.library import slurmwright_associations
from roles.change.library import slurmwright_close_change, slurmwright_open_change
from roles.reservations.library import slurmwright_reservations
from roles.restore.library import slurmwright_restore
from roles.roll_back.library import slurmwright_roll_back
from roles.slurmctld.library import slurmwright_slurmctld


@pytest.mark.parametrize(
    ("module", "required"),
    [
        (slurmwright_associations, "rehearsal, run"),
        (slurmwright_open_change, "drained, witnesses"),
        (slurmwright_close_change, "may_lose_jobs"),
        (slurmwright_daemon, "name"),
        (slurmwright_slurmctld, "port, read_at_start, reconfigure, rehearsal, restart, run"),
        (slurmwright_rehearse, "plan, run"),
        (slurmwright_reservations, "rehearsal, run"),
        (slurmwright_restore, "step"),
        (slurmwright_roll_back, "change, part"),
    ],
)
def test_an_option_that_is_left_out_fails_the_task(host, module, required):
    assert host.run_module(module)["msg"] == f"missing required arguments: {required}"
    assert host.files() == {}


@pytest.mark.parametrize(
    ("module", "options"),
    [
        (slurmwright_restore, {"step": "typo"}),
        (slurmwright_roll_back, {"change": "a", "part": "typo"}),
        (slurmwright_roll_back, {"change": "a", "part": "member", "rank": "typo"}),
    ],
)
def test_a_mistyped_choice_is_not_taken_for_another(host, module, options):
    assert host.run_module(module, **options)["msg"].endswith("got: typo")
