"""What a run says that it takes away, and how much of that it refuses."""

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


def leaving(count, **more):
    names = [f"u{number}" for number in range(count)]
    return built({"n1": {"lock_outs": {"dropped": names, "to_lock": names, "locked": ["earlier"]}, **more}})


def test_those_who_are_locked_out_are_named_and_many_need_a_switch():
    made = plan("hosts", leaving(2))
    assert made["lines"] == ["Lock u0, u1 out, who left slurm_users. Files and running jobs stay."]
    assert made["accounts"]["dropped"] == ["earlier", "u0", "u1"]
    assert plan("hosts", leaving(20))
    assert "slurm_users: this run would lock 21 people out" in refusal(plan, probes=leaving(21))
    assert plan("hosts", leaving(21), slurm_allow_removals=True)


def test_a_run_does_not_lock_its_own_user_out():
    assert "slurm_users (n1): it no longer has u0" in refusal(plan, probes=leaving(1, operators={"u0": []}))


def test_hand_edits_mounts_exports_and_the_timer_are_in_the_plan():
    edited = {"edited": ["/etc/slurm/HOSTS"], "storage": {"ours": {"/data": "nas:/data"}}}
    probes = built(
        {"n1": edited, "n2": edited, "head": {"has_backup_timer": True, "storage": {"exported": ["/srv/a"]}}}
    )
    assert sorted(plan("hosts", probes)["lines"]) == [
        "Overwrite the hand edit of /etc/slurm/HOSTS on n[1-2]. "
        "A dated copy stays in /var/lib/slurmwright/replaced/.",
        "Stop exporting /srv/a from head.",
        "Stop the timed backups on head.",
        "Unmount /data on n[1-2].",
    ]
    assert len(plan("hosts", probes, slurm_backup_schedule="daily")["lines"]) == 3


def test_what_a_killed_run_wrote_is_no_hand_edit():
    unfinished = {"files": {}, "drained": {}}
    assert (
        plan("hosts", built({"n1": {"edited": ["/etc/slurm/a"]}}, {"unfinished": unfinished}))["lines"] == []
    )


def test_a_module_that_goes_is_in_the_plan():
    probes = built({"n1": {"software": {"modules": ["python/3.11", "python/3.12"]}}})
    assert plan("hosts", probes, slurm_software=["python/3.12"])["lines"] == [
        "Remove the module python/3.11. Its files stay."
    ]
    assert plan("hosts", probes)["lines"] == []
