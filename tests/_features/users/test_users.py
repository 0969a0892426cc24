"""Every account has the same ids on every host."""

from builders import plan, refusal


def test_an_id_that_hosts_agree_on_is_kept_unless_the_admin_wants_another():
    probes = {"n1": {"users": {"munge": [102, 103]}, "groups": {"munge": 103}}}
    accounts = plan(probes=probes)["accounts"]
    assert {user["name"]: user["uid"] for user in accounts["users"]} == {"slurm": 64030, "munge": 102}
    assert accounts["groups"] == {"slurm": 64030, "munge": 103}
    assert "it is 102 there, but the inventory says 900" in refusal(plan, probes=probes, slurm_munge_uid=900)


def test_a_users_extra_group_must_exist_everywhere():
    probes = {host: {"groups": {"video": 44}} for host in ("head", "n1")}
    users = {"student": {"uid": 2001, "groups": ["video"]}}
    assert "(n2): the group video does not exist" in refusal(plan, probes=probes, slurm_users=users)
