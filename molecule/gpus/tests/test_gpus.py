"""These run in order, on one cluster."""

import subprocess

import pytest

from labkit import OPEN_GPUS, PROJECT, Session, eventually

BURN_IN = {"slurm_burn_in_seconds": 2, "slurm_burn_in_nccl": "/opt/lab/libnccl.so.2"}
SMALL, LARGE = "a100-sxm4-40gb", "a100-sxm4-80gb"


@pytest.fixture
def nvml(lab):
    if lab.system == "debian12":
        pytest.skip("Debian 12 has no NVML plugin that fits its Slurm")


def own_cards(printed):
    return [line.split()[0] for line in printed.splitlines() if line.endswith("ENXIO")]


def test_unlike_cards_have_unlike_types_and_the_display_card_has_none(user):
    shown = user.output("sinfo --noheader --Node --format=%G")
    assert (f"gpu:{SMALL}:2" in shown, f"gpu:{LARGE}:2" in shown, "display" in shown) == (True, True, False)
    assert "A100-SXM4-80GB" in user.output(f"srun --gres=gpu:{LARGE}:1 nvidia-smi -L")


@pytest.mark.parametrize("request_", ["gpu:1", "shard:1"])
def test_a_job_gets_only_nvidias_variable(user, request_):
    names = user.output(f"srun --gres={request_} printenv | grep -oE '^(CUDA_VIS|ROCR|ZE_|GPU_DEV)[A-Z_]*'")
    assert names == "CUDA_VISIBLE_DEVICES"


@pytest.mark.usefixtures("nvml")
def test_slurm_has_the_cores_and_links_from_nvml_and_numbers_the_cards_by_the_bus(lab, user):
    found = lab.root("node1").output(
        "SLURM_CONF=/run/slurm/conf/slurm.conf slurmd -G -N node1 2>&1 | grep -oP 'Name=gpu.*\\KFile=.*'"
    )
    assert [line.split()[::3] for line in found.splitlines()] == [
        ["File=/dev/nvidia1", "Links=-1,1"],
        ["File=/dev/nvidia0", "Links=1,-1"],
    ]
    assert found.count("Cores=0-") == 2
    assert own_cards(user.output(f"srun --nodelist=node1 --gres=gpu:1 {OPEN_GPUS}")) == ["/dev/nvidia1"]


@pytest.mark.usefixtures("nvml")
@pytest.mark.parametrize("node", ["node1", "node2"])
def test_sacct_shows_how_much_a_job_used_its_card(lab, user, node):
    for minor in (0, 1):
        lab.gpu(node, minor, utilization=63)
    job = user.submit(f"--nodelist={node} --gres=gpu:1", "sleep 4")
    user.wait_for(
        f"sacct -nP --jobs={job}.batch --format=TRESUsageInMax | grep -o 'gpuutil=[0-9]*'", "gpuutil=63"
    )
    for minor in (0, 1):
        lab.gpu(node, minor, utilization=0)


def test_two_shard_jobs_share_a_card_and_are_charged_for_it(lab, user):
    script = f"{OPEN_GPUS} >$SLURM_JOB_ID.cards; sleep 600"
    jobs = [user.submit("--nodelist=node1 --gres=shard:2 --mem=100", script) for _ in range(2)]
    user.wait_for(f"cat {jobs[0]}.cards {jobs[1]}.cards | wc -l", "4")
    first, second = (own_cards(user.output(f"cat {job}.cards")) for job in jobs)
    assert first == second
    assert len(first) == 1
    assert "gres/shard=2" in user.output(f"sacct -nPX --jobs={jobs[0]} --format=AllocTRES")
    assert "GRES/shard=" in lab.live_files()
    assert "Shards fence nothing" in user.output("cat /usr/local/share/cluster-guide/README.md")


def test_a_change_is_rehearsed_while_shard_jobs_run_and_wait(lab, user):
    running = user.submit("--gres=shard:1 --mem=100")
    waiting = user.submit("--nodelist=node1 --begin=now+1hour --gres=shard:4 --mem=100", state="PENDING")
    text = lab.site(slurm_config={"KillWait": 41}).text
    assert "Set KillWait" in text
    assert "not even the old settings start" not in text
    shown = user.output(f"squeue --noheader --sort=i --jobs={running},{waiting} --format=%T")
    assert shown.split() == ["RUNNING", "PENDING"]


def test_shards_do_not_go_while_slurm_remembers_their_jobs(lab):
    run = lab.failure("site", slurm_gpu_shards=0)
    assert "would lose its shards while Slurm still remembers jobs" in run.text
    assert run.changed_hosts == set()


def test_the_cards_are_kept_initialised_although_the_driver_is_not_ours(lab):
    modes = lab.root("node1").output("nvidia-smi --query-gpu=persistence_mode --format=csv,noheader")
    assert modes.split() == ["Enabled", "Enabled"]


def test_a_wrong_result_on_any_card_fails_the_run_and_drains_the_node_until_it_is_mended(lab):
    lab.gpu("node1", 0, wrong_results=1)
    text = lab.failure("site", "--tags", "verify").text
    lab.gpu("node1", 0, wrong_results=0)
    assert "node1: a test GPU job failed: CUDA fails on GPU" in text
    assert "the kernel computed a wrong result" in text
    assert "A test GPU job ran on node2" in text
    assert lab.node_state("node1").startswith("drained slurmwright: hardware: CUDA fails on GPU")
    assert "Checked and in service: node1" in lab.site().text


def test_a_new_node_whose_cuda_answers_802_stays_out_until_it_is_mended(lab, user):
    lab.up("--compute", "3")
    lab.gpu("node3", 0, cuda_error=802)
    # NVML then gives it half a socket, with which Slurm would drain the node.
    lab.gpu("node3", 1, near_cpus=1)
    text = lab.failure("add_node", nodes="node3").text
    assert "cuInit answers 802 (CUDA_ERROR_SYSTEM_NOT_READY)" in text
    assert "Fabric Manager" in text
    assert lab.node_state("node3") == "drained slurmwright: new, and not checked yet"
    lab.gpu("node3", 0, cuda_error=0)
    assert "Checked and in service: node3" in lab.site().text
    assert len(own_cards(user.output(f"srun --gres=gpu:v100:2 {OPEN_GPUS}"))) == 2
    assert lab.site(slurm_skip_unchanged=False).changed_hosts == set()


def test_a_burn_in_without_nccl_drains_nothing(lab):
    assert "The all-reduce needs NCCL" in lab.failure("burn_in", nodes="node1").text
    assert lab.node_state("node1") == "idle none"


def test_a_burn_in_waits_for_the_jobs_and_keeps_a_slow_node_out(lab, user):
    lab.gpu("node3", 1, slower_by=60)
    job = user.submit("--nodelist=node1 --gres=gpu:1", "sleep 15")
    text = lab.failure("burn_in", nodes="ALL", **BURN_IN).text
    assert user.output(f"squeue --noheader --states=all --jobs={job} --format=%T") == "COMPLETED"
    assert "Checked and in service: node[1-2]" in text
    assert "node2 all-reduce (2 x NVIDIA A100-SXM4-80GB)" in text
    assert "DGX Display" not in text
    assert lab.node_state("node3").startswith("drained slurmwright: failed its burn-in: /dev/nvidia1 is slow")
    lab.gpu("node3", 1, slower_by=0)
    lab.play("burn_in", nodes="node3", **BURN_IN)
    eventually(lambda: lab.node_state("node3"), "idle none")


def test_the_report_for_a_real_gpu_needs_neither_root_nor_slurm(lab):
    packed = subprocess.run(
        ["tar", "-c", "tools", "module_utils"], cwd=PROJECT, capture_output=True, check=True
    )
    lab.container("node1").put_archive("/srv", packed.stdout)
    owner = Session(lab.host("node1"), "admin")
    report = owner.output("python3 /srv/tools/gpu_report.py")
    assert report.count("the kernel gave the right result on NVIDIA A100-SXM4-40GB") == 2
    assert "No fault." in report
    assert "node1" not in report
    lab.gpu("node1", 0, cuda_error=802, remap_failure=1)
    result = owner.run("python3 /srv/tools/gpu_report.py")
    assert (result.rc, result.stdout.count("FAILED")) == (1, 2)
