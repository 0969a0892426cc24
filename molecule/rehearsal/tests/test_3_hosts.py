import time
from contextlib import contextmanager

import yaml

STATE = "/var/lib/slurm/slurmctld"
SAVE_SECONDS = 6


@contextmanager
def without_slurmctld(lab):
    with lab.planted("node0", "systemctl stop slurmctld", "systemctl start slurmctld"):
        yield


def without_saves(lab):
    return lab.planted("node0", f"mkdir {STATE}/job_state.new", f"rm -rf {STATE}/job_state.new")


def stop_unsaved(lab, user, command, job, state):
    """The saved state then stays as it is for the first 5 s after a job has stopped."""
    time.sleep(SAVE_SECONDS)
    with without_saves(lab):
        user.output(f"{command} {job}")
        user.wait_for(f"squeue --noheader --states=all --jobs={job} --format=%T", state)
        time.sleep(SAVE_SECONDS)


@contextmanager
def edited_inventory(lab):
    """Yields the inventory, and a function that saves it."""
    path = lab.folder / "inventory.yml"
    text = path.read_text()
    inventory = yaml.safe_load(text)
    try:
        yield inventory, lambda: path.write_text(yaml.safe_dump(inventory))
    finally:
        path.write_text(text)


def test_no_empty_queue_is_started_when_the_state_folders_mount_is_lost(lab, queue):
    queue.add()
    with without_slurmctld(lab), lab.planted("node0", f"mount -t tmpfs bare {STATE}", f"umount -l {STATE}"):
        run = lab.failure("site")
        assert lab.root("node0").output(f"ls {STATE}") == ""
    assert "StateSaveLocation (node0): the folder holds no saved queue" in run.text
    assert run.changed_hosts == set()


def test_no_old_queue_is_started_that_lacks_a_job_which_a_node_runs(lab, user):
    lab.root("node0").output(f"rm -rf /var/lib/old-state; cp -a {STATE} /var/lib/old-state")
    job = user.submit("--nodelist=node2")
    identity = user.job_identity(job)
    with (
        without_slurmctld(lab),
        lab.planted("node0", f"mount --bind /var/lib/old-state {STATE}", f"umount -l {STATE}"),
    ):
        run = lab.failure("site")
    assert f"lacks {job} (running on node2)" in run.text
    assert user.job_identity(job) == identity


def test_a_stopped_controller_with_its_state_is_simply_started(lab, queue):
    queue.add()
    lab.root("node0").output("systemctl stop slurmctld")
    lab.site()


def test_nothing_is_reconfigured_while_slurmctld_cannot_save_its_jobs(lab, queue):
    with without_saves(lab):
        job = queue.add()
        run = lab.failure("site", slurm_config={"Licenses": "matlab:3"})
    assert f"{job} (demo, pending), which slurmctld would lose" in run.text


def test_a_job_that_backfill_has_started_on_a_quiet_cluster_is_not_taken_for_lost(lab, user, queue):
    # A waiting job that names no node blocks its partition, so only backfill can start the next one.
    user.submit("--nodes=2 --gres=gpu:1 --time=10", "true", "PENDING")
    # It starts after the save that follows its submission.
    job = user.output("sbatch --parsable --nodelist=node2 --time=10 --begin=now+8 --wrap 'sleep 600'")
    user.wait_for(f"squeue --noheader --jobs={job} --format=%T", "RUNNING", seconds=120)
    assert "Scheduler=Backfill" in user.output(f"scontrol show job {job}")
    identity = user.job_identity(job)
    lab.site("--check", slurm_config={"Licenses": "matlab:3"})
    assert user.job_identity(job) == identity


def test_a_job_that_has_just_ended_is_no_reason_to_refuse(lab, user):
    user.submit("--hold --gres=gpu:1", "true", "PENDING")
    stop_unsaved(lab, user, "scancel", user.submit("--gres=gpu:v100:1"), "CANCELLED")
    assert "gpu:volta:2" in lab.site("--check", slurm_gpus=[{"Type": "volta", "Count": 2}]).text


def test_a_job_that_has_just_been_requeued_must_be_able_to_start_again(lab, user):
    job = user.submit("--constraint=fast")
    stop_unsaved(lab, user, "scontrol requeue", job, "PENDING")
    assert f"keep {job} (demo, pending) waiting" in lab.failure("site", "--check", slurm_node={}).text


def test_a_restore_does_not_take_an_unread_queue_for_an_empty_one(lab, queue, tmp_path):
    lab.play("backup", slurm_backup_to=str(tmp_path))
    queue.add()
    (archive,) = tmp_path.glob("*.tar.gz")
    with without_slurmctld(lab):
        run = lab.failure("restore", slurm_restore_from=str(archive), slurm_restore_overwrite="state")
    assert "slurmctld does not answer" in run.text
    assert f"{queue.running} (on node1, running)" in run.text
    assert run.changed_hosts == set()


def test_another_controller_is_refused_with_the_way_to_move(lab, queue):
    queue.add()
    with edited_inventory(lab) as (inventory, save):
        inventory["slurm_controller"]["hosts"] = {"node2": {}}
        save()
        run = lab.failure("site", slurm_accounting=False, slurm_qos={}, slurm_accounts={})
    assert "it leaves out node0, whose slurmctld still serves these hosts" in run.text
    assert "playbooks/restore.yml with the new one listed" in run.text
    assert run.changed_hosts == set()


def test_two_nodes_with_swapped_addresses_are_not_taken_for_each_other(lab, queue):
    with edited_inventory(lab) as (inventory, save):
        nodes = inventory["slurm_compute"]["hosts"]
        nodes["node1"], nodes["node2"] = nodes["node2"], nodes["node1"]
        save()
        run = lab.failure("site", slurm_set_hostname=True)
    assert "identity (node1): this is the machine that the cluster knows as node2" in run.text
    assert run.changed_hosts == set()


def test_the_controller_moves_as_the_manual_says_and_the_waiting_jobs_with_it(lab, user, tmp_path):
    """The last test, since it leaves the lab with another controller. The old one stays as a login host."""
    job = user.submit("--hold --qos=long", "true", "PENDING")
    lab.root("node0").output("systemctl disable --now slurmctld")
    lab.play("backup", slurm_backup_to=str(tmp_path))
    (archive,) = tmp_path.glob("*.tar.gz")
    with edited_inventory(lab) as (inventory, save):
        inventory["slurm_controller"]["hosts"] = {"node2": {}}
        save()
        assert "node2 would start an empty one" in lab.failure("site").text
        lab.play("restore", slurm_restore_from=str(archive))
    assert "at node2 is UP" in user.output("scontrol ping")
    user.output(f"scontrol release {job}")
    user.wait_for(f"sacct -nPX --jobs={job} --format=State,QOS", "COMPLETED|long")
