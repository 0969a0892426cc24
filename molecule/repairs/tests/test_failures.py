import time

import pytest


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"slurm_node": {"RealMemory": "900T"}}, "slurm_node.RealMemory (node[1-2]): it comes to 943718400"),
        ({"slurm_gpus": [{"File": "/dev/nvidia9"}]}, "/dev/nvidia9 does not exist"),
        ({"slurm_config": {"SelectType": "select/cons_tress"}}, "did you mean select/cons_tres?"),
        ({"slurm_config": {"Novelty": 1}, "slurm_force_keys": ["Novelty"]}, "unrecognized key: Novelty"),
        ({"slurm_config": {"Prolog": "/opt/absent"}}, "Prolog (node[1-2]): /opt/absent is missing"),
        ({"slurm_config": {"PreemptType": "preempt/partition_prio"}}, "PreemptType and PreemptMode"),
    ],
)
def test_what_the_hosts_cannot_honour_never_goes_live(lab, variables, message):
    run = lab.failure("site", **variables)
    assert message in run.text
    assert run.changed_hosts == set()


def test_a_daemon_that_dies_is_quoted_and_brought_back(lab, user):
    # The trial runs no hook. AuthInfo makes the change a restart on every release.
    with lab.planted("node0", "echo 'not Lua' >/etc/slurm/job_submit.lua", "rm /etc/slurm/job_submit.lua"):
        text = lab.failure(
            "site", slurm_config={"JobSubmitPlugins": "lua", "AuthInfo": "cred_expire=300"}
        ).text
    reason = text.rpartition("rolled back")[2]
    assert "Its log says:" in reason
    assert "job_submit" in reason
    assert sorted(user.output("srun -N2 hostname").split()) == ["node1", "node2"]


def test_a_node_that_does_not_register_fails_the_run_with_its_log(lab):
    node = lab.root("node2")
    # slurmd runs and listens, but nothing that it sends to the controller arrives.
    rule = f"to {lab.members['node0']} prohibit"
    node.output(f"ip rule add {rule}")
    lab.root("node0").output("systemctl restart slurmctld")
    try:
        text = lab.failure("site", slurm_registration_timeout=5).text
    finally:
        node.output(f"ip rule del {rule}; systemctl restart slurmd")
    assert "node2: it has not registered, or does not answer" in text
    assert "Its slurmd says:" in text
    assert "No test job ran on node2: it failed an earlier check" in text
    lab.site()


@pytest.mark.parametrize(("key", "words"), [("TaskProlog", "TaskProlog failed"), ("Prolog", "rolog")])
def test_a_change_under_which_no_job_starts_is_rolled_back(lab, user, key, words):
    reason = lab.failure("site", slurm_config={key: "/bin/false"}).text.rpartition("rolled back")[2]
    assert "node1: " in reason
    assert words in reason
    # A slurmd that still reports the failure would drain its node again.
    time.sleep(20)
    assert sorted(user.output("srun --immediate=20 -N2 hostname").split()) == ["node1", "node2"]


def test_without_test_jobs_such_a_change_stays(lab):
    assert "A test" not in lab.site(slurm_config={"TaskProlog": "/bin/false"}, slurm_test_jobs=False).text
    assert "TaskProlog" in lab.live_files()
    lab.site()


def test_the_trial_passes_keys_that_need_the_outside(lab):
    outside = {
        "AccountingStorageType": "accounting_storage/slurmdbd",
        "AccountingStorageEnforce": "associations,limits,qos",
        "AccountingStorageTRES": "gres/gpu",
        "PriorityType": "priority/multifactor",
        "PriorityWeightTRES": "GRES/gpu=1000",
        "JobSubmitPlugins": "lua",
        "SlurmctldPrimaryOnProg": "/usr/local/bin/on-primary",
    }
    partitions = {"main": {"QOS": "normal", "AllowQos": "normal", "TRESBillingWeights": "CPU=1,GRES/gpu=8"}}
    hook = "printf '#!/bin/sh\\ntouch /tmp/hook-ran' | install /dev/stdin /usr/local/bin/on-primary"
    before = lab.starts()
    hook += "; echo broken >/etc/slurm/job_submit.lua"
    with lab.planted("node0", hook, "rm /usr/local/bin/on-primary /etc/slurm/job_submit.lua"):
        run = lab.site("--check", slurm_config=outside, slurm_partitions=partitions)
    assert "TASK [rehearsal : Rehearse the change" in run.output
    assert lab.root("node0").output("ls /tmp/hook-ran /run/slurmwright-trial-* || pgrep -c slurmctld") == "1"
    assert lab.restarted_since(before) == set()
