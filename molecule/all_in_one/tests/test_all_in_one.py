from labkit import OPEN_GPUS


def test_the_one_host_runs_a_confined_gpu_job(user):
    assert sorted(user.output(f"srun --gres=gpu:1 {OPEN_GPUS}").split()[1::2]) == ["ENXIO", "EPERM"]


def test_a_changed_setting_reaches_both_daemons_while_a_job_runs(lab, user):
    job = user.submit("--gres=gpu:1 --mem=100M")
    identity = user.job_identity(job)
    lab.site(slurm_config={"KillWait": 17}, slurm_node={"RealMemory": 3000})
    assert user.output("scontrol show config | grep ^KillWait").split()[2] == "17"
    assert user.output("sinfo --noheader --format=%m") == "3000"
    assert user.job_identity(job) == identity


def test_it_returns_to_service_after_a_reboot(lab, user):
    lab.container("node0").stop()
    lab.boot("node0")
    user.wait_for("srun --immediate=5 --gres=gpu:1 hostname", "node0", seconds=120)
