"""Who is locked out, and how much of that a run refuses."""

from builders import built, plan, refusal


def leaving(count, **more):
    names = [f"u{number}" for number in range(count)]
    return built({"n1": {"lock_outs": {"dropped": names, "to_lock": names, "locked": ["earlier"]}, **more}})


def test_those_who_are_locked_out_are_named_and_many_need_a_switch():
    made = plan("hosts", leaving(2))
    assert made["lines"][0] == "Lock u0, u1 out, who left slurm_users. Files and running jobs stay."
    assert made["accounts"]["dropped"] == ["earlier", "u0", "u1"]
    assert plan("hosts", leaving(20))
    assert "people: this run would lock 21 people out" in refusal(plan, probes=leaving(21))
    assert plan("hosts", leaving(21), slurm_allow_removals=True)


def test_a_run_does_not_lock_its_own_user_out():
    assert "slurm_users (n1): u0, whom this run logs in as" in refusal(
        plan, probes=leaving(1, operators={"u0": []})
    )
