"""A module that changes a live cluster never guesses: a role that leaves an option out changes nothing."""

import pytest

from library import (
    _slurm_associations,
    _slurm_change,
    _slurm_close_change,
    _slurm_daemon,
    _slurm_go_live,
    _slurm_rehearse,
    _slurm_reservations,
    _slurm_restore,
    _slurm_undo,
)


@pytest.mark.parametrize(
    ("module", "required"),
    [
        (_slurm_associations, "rehearsal, run"),
        (_slurm_change, "drained, witnesses"),
        (_slurm_close_change, "may_lose_jobs"),
        (_slurm_daemon, "name"),
        (_slurm_go_live, "port, read_at_start, reconfigure, rehearsal, restart, run"),
        (_slurm_rehearse, "plan, run"),
        (_slurm_reservations, "rehearsal, run"),
        (_slurm_restore, "step"),
        (_slurm_undo, "change, part"),
    ],
)
def test_an_option_that_is_left_out_fails_the_task(host, module, required):
    assert host.run_module(module)["msg"] == f"missing required arguments: {required}"
    assert host.files() == {}


@pytest.mark.parametrize(
    ("module", "options"),
    [
        (_slurm_restore, {"step": "typo"}),
        (_slurm_undo, {"change": "a", "part": "typo"}),
        (_slurm_undo, {"change": "a", "part": "member", "rank": "typo"}),
    ],
)
def test_a_mistyped_choice_is_not_taken_for_another(host, module, options):
    assert host.run_module(module, **options)["msg"].endswith("got: typo")
