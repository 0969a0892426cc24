"""The prolog that makes $SLURM_TMPDIR."""

from builders import built, job, plan, refusal

TMPDIR = {"slurm_job_tmpdir": True}


def test_a_change_of_the_sites_own_script_is_a_change_of_slurm_conf():
    made = plan("cluster", built(**TMPDIR), slurm_config={"TaskProlog": "/bin/false"}, **TMPDIR)
    assert made["change"]["is_guarded"]


def test_our_prolog_goes_live_on_every_node_or_holds_the_others():
    assert "Run site.yml once with no --limit" in refusal(plan, probes=built(), outside=["n2"], **TMPDIR)
    busy = built(live={"jobs": job(1, nodes="n2")})
    assert "scripts that n2 lacks" in refusal(plan, probes=busy, down=["n2"], **TMPDIR)
    holds = plan("cluster", built(), down=["n2"], **TMPDIR)["service"]["holds"]
    assert list(holds) == ["n2"]
    back = built(live={"drained": holds}, **TMPDIR)
    assert plan("cluster", back, **TMPDIR)["service"]["admit"]["nodes"] == ["n2"]
    assert plan("cluster", built(**TMPDIR), outside=["n2"], **TMPDIR)["service"]["holds"] == {}
