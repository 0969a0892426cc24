"""A run that lifts many limits at once is refused."""

import pytest

from builders import built, plan, refusal

ACCOUNTS = {f"a{number}": {"MaxJobs": 1, "Users": {"ada": {"MaxJobs": 1}}} for number in range(8)}


def declared(count, **more):
    return {"slurm_accounting": True, "slurm_accounts": dict(list(ACCOUNTS.items())[:count]) | more}


def with_limits(count, reservations=(), **live):
    limits = {f"account/a{number}": ["MaxJobs"] for number in range(count)}
    return built(live={"limits": limits | live, "reservations": list(reservations)}, **declared(8))


@pytest.mark.parametrize(
    ("before", "after", "is_refused"),
    [(8, 8, False), (8, 3, False), (8, 2, True), (2, 0, False), (3, 0, True), (4, 1, False)],
)
def test_lifting_many_limits_or_all_of_several_needs_a_switch(before, after, is_refused):
    probes = with_limits(before)
    if is_refused:
        assert f"would lift limits from, or remove, account a{after}, " in refusal(
            plan, probes=probes, **declared(after)
        )
    assert plan("hosts", probes, slurm_allow_removals=is_refused, **declared(after))


def test_turning_accounting_off_lifts_them_all_but_only_once():
    assert "account a0, account a1, account a2." in refusal(plan, probes=with_limits(3))
    assert plan("hosts", built(live={"limits": {f"qos/q{number}": ["MaxWall"] for number in range(9)}}))


def test_reservations_qos_and_single_keys_count_too():
    probes = with_limits(
        1,
        ["r1", "r2", "kept"],
        **{
            "qos/q": ["MaxWall"],
            "qos/same": ["MaxWall"],
            "account/a1": ["MaxJobs", "GrpJobs"],
            "user/a2/ada": ["GrpJobs"],
            "user/a3/ada": ["MaxJobs"],
            "user/gone/ada": ["MaxJobs"],
        },
    )
    kept = {
        "slurm_qos": {"same": {"MaxWall": "10"}},
        "slurm_reservations": {"kept": {"Nodes": "n1", "Users": "ada"}},
    }
    named = "qos q, account a1, user a2 ada, user gone ada, reservation r1, reservation r2."
    assert f"or remove, {named}" in refusal(plan, probes=probes, **declared(8), **kept)


def test_people_who_leave_an_account_lift_no_limit():
    assert plan(
        "hosts", with_limits(1, **{f"user/a0/u{number}": ["MaxJobs"] for number in range(30)}), **declared(8)
    )
