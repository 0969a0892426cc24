"""enroot and pyxis."""

import hashlib
import json

import pytest

from builders import LICENSED, plan, refusal

SOME_SUM = {"sha256": "a" * 64}
PYXIS = {
    "slurm_pyxis_package": {"source": "https://example.org/p.deb"} | SOME_SUM,
    "slurm_enroot_package": SOME_SUM,
}


def with_slurm(version, hosts=("head", "n1", "n2")):
    return {host: {"slurm": {"version": version, "packaging": "debian"}} for host in hosts}


def test_a_new_pyxis_restarts_slurmd_and_enroot_has_a_default_source(tmp_path):
    digests = set()
    for content in (b"one", b"two"):
        (path := tmp_path / content.decode()).write_bytes(content)
        pyxis = {"path": str(path), "checksum": f"sha256:{hashlib.sha256(content).hexdigest().upper()}"}
        given = {"slurm_pyxis_package": pyxis, "slurm_enroot_package": json.dumps(SOME_SUM)}
        digests.add(plan("cluster", **given)["slurmd"]["n1"]["start_digest"])
    assert len(digests) == 2
    enroot, _ = plan(**given)["hosts"]["n1"]["containers"]["packages"]
    assert enroot["source"].endswith("/v4.1.2/enroot_4.1.2-1_amd64.deb")


def test_containers_see_what_the_task_prolog_needs():
    def mounts(**variables):
        made = plan(probes=with_slurm("25.11.0-1"), **PYXIS, **variables)
        return made["hosts"]["n1"]["containers"]["mounts"]

    assert mounts() == ["/usr/local/lib/slurmwright"]
    assert mounts(slurm_job_tmpdir=True, slurm_config={"TaskProlog": "/opt/site/task"}) == [
        "/usr/local/lib/slurmwright",
        "/localscratch/slurm-jobs",
        "/opt/site/task",
    ]


@pytest.mark.parametrize("version", [None, "24.11.0-1", "24.11.5-4+deb13u1", "25.05.0-1"])
def test_a_slurm_that_cannot_run_a_task_prolog_in_a_container(version):
    probes = with_slurm(version) if version else {}
    text = refusal(plan, probes=probes, **PYXIS, slurm_job_tmpdir=True)
    assert "slurm_pyxis_package (n[1-2]): before 2" in text
    assert "slurm_job_tmpdir needs one" in text
    warned = plan(probes=probes, **PYXIS, slurm_config={"TaskProlog": "/opt/task"})["warnings"]
    assert "fails each step in a pyxis container" in warned


@pytest.mark.parametrize("version", ["22.05.8-4", "24.11.6-1", "24.11.10-1", "25.05.1-1", "26.05.0-1"])
def test_one_that_can(version):
    assert "pyxis" not in plan(probes=with_slurm(version), **PYXIS, slurm_job_tmpdir=True)["warnings"]


def test_a_new_node_gets_at_least_the_controllers_patch():
    probes = with_slurm("24.11.7-1", ["head", "n1"])
    assert plan(probes=probes, **PYXIS, slurm_job_tmpdir=True)["hosts"]["n2"]["containers"]


def test_modules_alone_bring_no_task_prolog_into_containers():
    def scripts(**variables):
        return plan(slurm_software=["python"], **LICENSED, **variables)["job_folders"]["scripts"]

    assert "TaskProlog" in scripts()
    assert "TaskProlog" not in scripts(**PYXIS)
