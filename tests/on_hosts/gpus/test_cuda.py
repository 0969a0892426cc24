"""The programs that use CUDA, on the lab's fake driver library and against NVIDIA's own assembler."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ansible.module_utils._slurmwright.gpus import burn_in, cuda, proof

PROJECT = Path(__file__).parents[3]
GOOD = {"given": 2, "forbidden": [], "results": [{"uuid": "a"}, {"uuid": "b"}]}
WITH_ONE = {"given": 1, "forbidden": ["/dev/nvidia1"], "results": [{"count": 1}]}


@pytest.mark.skipif(not shutil.which("ptxas"), reason="the CUDA toolkit is not installed")
@pytest.mark.parametrize("ptx", [cuda._PTX, burn_in._PTX], ids=["proof", "load"])
def test_nvidias_assembler_takes_the_kernel(tmp_path, ptx):
    (tmp_path / "kernel.ptx").write_text(ptx)
    done = subprocess.run(
        ["ptxas", "-arch=sm_80", "kernel.ptx"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.skipif(Path("/dev/nvidia0").exists(), reason="this machine has a GPU")
def test_the_test_job_runs_from_its_input_and_passes_other_makers_gpus():
    job = {"SLURMD_NODENAME": "n1", "SLURM_STEP_GPUS": "3"}
    printed = subprocess.check_output(
        [sys.executable, "-I", "-", "count"], input=proof.PROGRAM, env=job, text=True
    )
    assert proof.reports_in(f"a task prolog's line\n{printed}") == {"n1": json.loads(printed)}
    assert proof.fault_with_one(json.loads(printed)) is None


def test_a_crash_or_an_error_in_the_child_is_a_result():
    def refuse():
        raise cuda.CudaError(os.environ["CUDA_VISIBLE_DEVICES"])

    assert cuda.start(refuse, "MIG-7")() == {"error": "MIG-7"}
    assert cuda.start(lambda: os._exit(9), None)() == {
        "error": "the process that used CUDA ended with status 9"
    }


@pytest.mark.parametrize(
    ("report", "fault"),
    [
        (WITH_ONE, None),
        (None, "it did not print the node's name, or got no GPU"),
        (WITH_ONE | {"given": 0}, "it did not print the node's name, or got no GPU"),
        (WITH_ONE | {"results": [{"error": "802"}]}, "CUDA does not start: 802"),
        (WITH_ONE | {"results": [{"count": 2}]}, "a job with one GPU sees 2 through CUDA"),
    ],
)
def test_the_job_with_one_gpu(report, fault):
    assert proof.fault_with_one(report) == fault


@pytest.mark.parametrize(
    ("report", "is_confined", "fault"),
    [
        (GOOD, True, None),
        (None, True, "it did not get all 2 GPUs"),
        (GOOD | {"given": 1}, True, "it did not get all 2 GPUs"),
        (GOOD | {"results": [{"uuid": "a"}]}, True, "it did not get all 2 GPUs"),
        (GOOD | {"results": [{"uuid": "a"}, {"error": "no"}]}, True, "CUDA fails on GPU 1: no"),
        (GOOD | {"results": [{"uuid": "a"}] * 2}, True, "CUDA leads to the same card for two of its GPUs"),
        (GOOD | {"forbidden": ["/dev/nvidia1"]}, False, None),
        (GOOD | {"forbidden": ["/dev/nvidia1"]}, True, "a job with one GPU can open the others"),
    ],
)
def test_the_job_with_all_gpus(report, is_confined, fault):
    found = proof.fault_with_all(report, WITH_ONE, 2, is_confined)
    assert found is None if fault is None else found.startswith(fault)


@pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="this machine has a driver")
def test_the_report_for_a_real_gpu_runs_on_a_bare_python_and_fails_without_one():
    done = subprocess.run(
        [sys.executable, "-IS", PROJECT / "tools/gpu_report.py"], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (1, "")
    assert "FAILED: there is no NVIDIA GPU" in done.stdout
