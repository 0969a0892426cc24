import pytest

from accountkit import associations, reconcile, show

EVERYONE = {"default|", "default|Alice", "default|admin", "default|demo"}
TEXT = "It's \"fast\": $(touch /tmp/x); a|b \\ 100% é #1'); DROP TABLE acct_table; --"
STORED = (
    "it\u2019s \u201dfast\u201d: $(touch /tmp/x); a\u00a6b \u29f5 100% é #1\u2019); drop table acct_table; --"
)
SHARED_LIMITS = {
    **dict.fromkeys(["GrpTRES", "GrpTRESMins", "GrpTRESRunMins"], "cpu=7,mem=1500M,gres/gpu:v100=2"),
    **dict.fromkeys(["MaxTRES", "MaxTRESMins", "MaxTRESPerNode"], "gres/gpu=3,mem=2T"),
    **{"GrpJobs": 1, "GrpJobsAccrue": 2, "GrpSubmitJobs": 3, "Priority": 4},
    **{"GrpWall": "1-01:30", "MaxWall": "90"},
}
OF_ASSOCIATION = SHARED_LIMITS | {
    "MaxJobs": 5,
    "MaxJobsAccrue": 6,
    "MaxSubmitJobs": 7,
    "Fairshare": 8,
    "QOS": "fast",
}
OF_QOS = SHARED_LIMITS | {
    **{f"Max{what}Per{who}": 9 for what in ("Jobs", "SubmitJobs") for who in ("User", "Account")},
    **{"MaxTRESPerUser": "gpu=1", "MaxTRESPerAccount": "node=2", "MinTRES": "cpu=1"},
    **{"Flags": ["DenyOnLimit", "NoDecay"], "GraceTime": 90, "UsageFactor": 0.5},
    **{"Preempt": "normal", "PreemptMode": "requeue", "Description": TEXT},
}


@pytest.fixture(scope="module", autouse=True)
def enforced(lab):
    lab.site(slurm_qos={"normal": {}})


@pytest.fixture(autouse=True)
def back_to_the_start(lab):
    yield
    # With nothing declared, those who have left an account may go into the default one again.
    lab.site("--tags=accounting", slurm_prune_accounting=True, slurm_allow_removals=True)
    assert associations(lab) == EVERYONE
    assert show(lab, "qos", "Name") == ["normal"]


def everything(lab):
    limits = ",".join(SHARED_LIMITS)
    of_qos = ",".join(OF_QOS)
    return show(lab, "assoc woplimits", f"Account,User,{','.join(OF_ASSOCIATION)},DefaultQOS") + show(
        lab, "qos", f"Name,{limits},{of_qos}"
    )


@pytest.fixture
def preempting(lab):
    """So that slurm.conf stays the same while a Preempt comes and goes."""
    keys = {"slurm_config": {"PreemptType": "preempt/qos", "PreemptMode": "REQUEUE"}}
    lab.site(slurm_qos={"normal": {}}, **keys)
    yield keys
    lab.site(slurm_qos={"normal": {}})


def test_every_limit_can_be_set_and_cleared_again(lab, preempting):
    bare = preempting | {"slurm_qos": {"fast": {}}, "slurm_accounts": {"lab": {"Users": ["demo"]}}}
    full = preempting | {
        "slurm_qos": {"fast": OF_QOS},
        "slurm_accounts": {"lab": OF_ASSOCIATION | {"Description": TEXT, "Users": {"demo": OF_ASSOCIATION}}},
    }
    reconcile(lab, **full)
    made_at_once = everything(lab)
    assert show(lab, "account lab", "Description") == show(lab, "qos fast", "Description") == [STORED]
    assert show(lab, "assoc user=demo", "MaxWall,GrpWall,Fairshare,DefaultQOS") == [
        "01:30:00|1-01:30:00|8|fast"
    ]
    assert reconcile(lab, **full).changed_hosts == set()
    reconcile(lab, **bare)
    cleared = everything(lab)
    assert reconcile(lab, **full).changed_hosts == {"node0"}
    assert everything(lab) == made_at_once
    reconcile(lab)
    reconcile(lab, **bare)
    assert everything(lab) == cleared


def test_what_was_made_by_hand_stays_and_drift_is_mended(lab):
    declared = {"slurm_accounts": {"lab": {"Users": ["demo"], "MaxJobs": 5}}}
    reconcile(lab, **declared)
    by_hand = "add qos own; add account own; add user Alice account=own; add user admin account=lab; "
    by_hand += "add user demo account=lab partition=main; modify account lab set MaxJobs=9 GrpJobs=7"
    for command in by_hand.split("; "):
        lab.root("node0").output(f"sacctmgr -i {command}")
    before = everything(lab)
    assert "~ account lab: MaxJobs 9 -> 5" in reconcile(lab, "--check", **declared).text
    assert everything(lab) == before
    reconcile(lab, **declared)
    assert show(lab, "assoc account=lab user=''", "MaxJobs,GrpJobs")[0] == "5|7"
    assert {"own|Alice", "lab|admin"} <= associations(lab)
    assert "kept until a later run" in reconcile(lab).text
    assert "lab|admin" in associations(lab)


def test_a_user_who_changes_accounts_keeps_their_queued_jobs(lab, user):
    reconcile(lab, slurm_accounts={"old": {"Users": ["demo"]}})
    running, held = user.submit(""), user.submit("--hold", "true", state="PENDING")
    moved = {"slurm_accounts": {"new": {"Users": ["demo"], "Parent": "faculty"}, "faculty": {}}}
    assert "user/old/demo (for job" in reconcile(lab, **moved).text
    assert user.output("srun printenv SLURM_JOB_ACCOUNT") == "new"
    user.output(f"scontrol release {held}; scancel {running}")
    user.wait_for(f"sacct -nPX --jobs={held} --format=Account,State", "old|COMPLETED")
    user.wait_for("squeue --me --noheader", "")
    reconcile(lab, **moved)
    assert not any(line.startswith("old|") for line in associations(lab))
    assert user.output(f"sacct -nPX --jobs={held} --format=Account") == "old"


def test_accounts_can_be_rearranged(lab):
    reconcile(lab, slurm_accounts={"a": {}, "b": {"Parent": "a"}, "c": {"Parent": "b", "Users": "Alice"}})
    reconcile(lab, slurm_accounts={"c": {"Users": "Alice"}, "a": {"Parent": "c"}})
    parents = set(show(lab, "assoc account=a,b,c", "Account,User,ParentName"))
    assert parents == {"c||root", "c|Alice|", "a||c"}
    assert lab.session("Alice").output("srun printenv SLURM_JOB_ACCOUNT") == "c"


def test_two_thousand_users_take_a_few_calls(lab):
    def accounts(jobs):
        return {
            f"lab{n}": {
                "Users": {f"u{n}x{i}": {"MaxJobs": jobs} for i in range(20)},
                "Description": f"Lab {n}",
            }
            for n in range(100)
        }

    lab.root("node0").write("counting", '#!/bin/sh\necho >>/tmp/calls\nexec /usr/bin/sacctmgr "$@"')
    log = "install counting /usr/local/bin/sacctmgr"
    with lab.planted("node0", log, "rm /usr/local/bin/sacctmgr /tmp/calls"):
        for most_calls, jobs in ((30, 1), (8, 1), (30, 2)):
            lab.root("node0").output("true >/tmp/calls")
            reconcile(lab, slurm_accounts=accounts(jobs))
            assert int(lab.root("node0").output("wc -l </tmp/calls")) <= most_calls
    assert show(lab, "assoc", "MaxJobs").count("2") == 2000


def test_a_partitions_qos_is_made_before_slurmctld_needs_it(lab, user):
    partitions = {"slurm_partitions": {"main": {"QOS": "small"}}}
    assert (
        "A partition names the QOS small" in lab.failure("site", slurm_qos={"normal": {}}, **partitions).text
    )
    lab.site(slurm_qos={"small": {"MaxTRES": {"gpu": 1}, "Flags": "DenyOnLimit"}}, **partitions)
    assert "QOSMaxGRESPerJob" in user.run("srun --gres=gpu:2 true").stderr
    lab.site(slurm_qos={"normal": {}})
