"""What a run says that it takes away."""

from builders import built, plan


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
