import time

import pytest


@pytest.fixture
def restored(lab):
    yield
    lab.site()


@pytest.mark.usefixtures("restored")
def test_a_harmless_change_reaches_the_nodes_with_no_restart(lab, user):
    before = lab.starts()
    lab.site(slurm_config={"KillWait": 17}, slurm_node={"Weight": 5})
    user.wait_for("srun --nodelist=node2 grep ^KillWait /run/slurm/conf/slurm.conf", "KillWait=17")
    assert user.output("sinfo --noheader --format=%w") == "5"
    assert lab.restarted_since(before) == set()


@pytest.mark.parametrize("limit", ["node0", "node1", "node0,node2"])
def test_hosts_outside_the_limit_keep_their_lines(lab, limit):
    before = lab.live_files()
    run = lab.site("--limit", limit, slurm_skip_unchanged=False)
    assert run.changed_hosts == set()
    assert "Outside --limit: node" in run.text
    assert lab.live_files() == before


def test_a_change_that_needs_the_controller_is_refused_without_it(lab):
    run = lab.try_site("--limit", "node1", slurm_config={"KillWait": 17})
    assert not run.ok
    assert "Add node0 to --limit" in run.text


@pytest.mark.parametrize(
    "tag", ["identity", "host_names", "munge", "packages", "time_sync", "slurm", "verify"]
)
def test_each_tag_runs_by_itself(lab, tag):
    run = lab.site("--tags", tag, slurm_skip_unchanged=False)
    assert f"TASK [{tag}" in run.output
    assert run.changed_hosts == set()


@pytest.mark.usefixtures("restored")
def test_a_node_that_was_down_keeps_its_line_and_catches_up_by_itself(lab, user):
    before = lab.live_files()
    with lab.stopped("node2"):
        assert "Unreachable: node2" in lab.site(slurm_config={"KillWait": 19}).text
    assert lab.live_files().replace("KillWait=19\n", "") == before
    user.wait_for(
        "srun --immediate=5 --nodelist=node2 grep ^KillWait /run/slurm/conf/slurm.conf", "KillWait=19"
    )


def test_an_added_gpu_is_put_to_work_and_an_admins_drain_stays(lab, user):
    lab.root("node0").output("scontrol update NodeName=node2 State=DRAIN Reason='new fan'")
    for name in ("node1", "node2"):
        lab.root(name).output(
            "echo '5 Tesla T4' >>/etc/lab/gpus; mknod -m 666 /dev/nvidia5 c $(cat /etc/lab/gpu-major) 5"
        )
    run = lab.site()
    assert user.output("srun --immediate=10 --gres=gpu:t4:1 nvidia-smi -L").startswith("GPU 0: Tesla T4")
    assert "Out of service: node2" in run.text
    assert lab.node_state("node2") == "drained new fan"
    lab.root("node0").output("scontrol update NodeName=node2 State=RESUME")


def test_the_proof_does_not_wait_behind_users_jobs(lab, user):
    user.submit("-N2 --exclusive")
    started = time.monotonic()
    assert "No test job ran on node[1-2]: users' jobs leave no room" in lab.site().text
    assert time.monotonic() - started < 60
    user.output("scancel --me")
    user.wait_for("sinfo --noheader --format=%T", "idle")
    assert "A test GPU job ran on" in lab.site().text


def test_the_override_lets_a_harmful_change_through(lab, user):
    job = user.submit("--nodelist=node1")
    run = lab.site(slurm_partitions={"other": {}}, slurm_allow_job_loss=True)
    assert f"slurm_allow_job_loss: the change would end {job} (demo, running)" in run.text
    user.wait_for(f"squeue --noheader --states=all --jobs={job} --format=%T", "NODE_FAIL")
    # Slurm 24.11 requeues the job when its partition returns, which is no loss of that run.
    assert "These jobs were lost" not in lab.site().text


def test_a_partition_made_with_scontrol_is_not_dropped_under_its_jobs(lab, user):
    lab.root("node0").output("scontrol create PartitionName=adhoc Nodes=ALL")
    job = user.submit("--partition=adhoc")
    text = lab.failure("site", slurm_config={"KillWait": 17}).text
    assert f"the change would end {job} (demo, running)" in text


def test_an_empty_cluster_takes_its_state_to_a_new_folder_and_name_and_back(lab, user):
    lab.root("node0").output("scontrol update NodeName=node2 State=DRAIN Reason='new fan'")
    last_job = int(user.output("srun printenv SLURM_JOB_ID"))
    moved = {"slurm_cluster_name": "renamed", "slurm_config": {"StateSaveLocation": "/srv/state"}}
    for variables, name in ((moved, "renamed"), ({}, "cluster")):
        user.wait_for("squeue --noheader", "")
        lab.site(**variables)
        cluster, job = user.output("srun printenv SLURM_CLUSTER_NAME SLURM_JOB_ID").split()
        assert (cluster, lab.node_state("node2")) == (name, "drained new fan")
        assert int(job) > last_job
        last_job = int(job)
    lab.root("node0").output("scontrol update NodeName=node2 State=RESUME")
