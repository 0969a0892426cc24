import pytest

from labkit import OPEN_GPUS


def test_detected_gpus_have_types_that_people_would_write(user):
    assert user.output("sinfo --Node --noheader --format='%N %G' | sed 's/([^)]*)//g'").splitlines() == [
        "node1 gpu:v100:2",
        "node2 gpu:gtx1070:1,gpu:h100:2",
    ]


@pytest.mark.parametrize(
    ("options", "visible"),
    [
        ("--gres=gpu:1", ["0"]),
        ("--gres=gpu:v100:2", ["0,1"]),
        ("--gres=gpu:h100:2", ["0,1"]),
        ("--nodes=2 --ntasks=2 --gpus-per-task=1", ["0", "0"]),
    ],
)
def test_cuda_visible_devices(user, options, visible):
    assert user.output(f"srun {options} printenv CUDA_VISIBLE_DEVICES").split() == visible


@pytest.mark.parametrize(
    ("options", "results"),
    [
        ("--gres=gpu:gtx1070:1", {0: "ENXIO", 2: "EPERM", 3: "EPERM"}),
        ("--gres=gpu:h100:2", {0: "EPERM", 2: "ENXIO", 3: "ENXIO"}),
        ("--nodelist=node1", {0: "EPERM", 1: "EPERM"}),
    ],
)
def test_a_job_can_open_only_its_own_gpus(user, options, results):
    expected = [f"/dev/nvidia{minor} {result}" for minor, result in results.items()]
    assert user.output(f"srun {options} {OPEN_GPUS}").splitlines() == expected


def test_the_first_gpu_is_the_first_on_the_bus_where_slurm_has_nvml(lab, user):
    opened = user.output(f"srun --gres=gpu:v100:1 {OPEN_GPUS}").split()[1::2]
    assert opened == (["EPERM", "ENXIO"] if lab.system == "debian13" else ["ENXIO", "EPERM"])


def test_a_job_waits_for_a_busy_gpu(user):
    holder = user.submit("--gres=gpu:gtx1070:1")
    waiter = user.submit("--gres=gpu:gtx1070:1", "true", state="PENDING")
    user.wait_for(f"squeue --noheader --jobs={waiter} --format=%r", "Resources")
    user.output(f"scancel {holder}")
    user.wait_for(f"squeue --noheader --states=all --jobs={waiter} --format=%T", "COMPLETED")
