"""enroot and pyxis."""

import hashlib
import json

from builders import plan

SOME_SUM = {"sha256": "a" * 64}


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
        given = {"slurm_pyxis_package": {"source": "https://example.org/p.deb"} | SOME_SUM}
        made = plan(**given, slurm_enroot_package=SOME_SUM, **variables)
        return made["hosts"]["n1"]["containers"]["mounts"]

    assert mounts() == ["/usr/local/lib/slurmwright"]
    assert mounts(slurm_job_tmpdir=True, slurm_config={"TaskProlog": "/opt/site/task"}) == [
        "/usr/local/lib/slurmwright",
        "/localscratch/slurm-jobs",
        "/opt/site/task",
    ]
