from pathlib import Path

import pytest

from slurmwright._base.systems import supported


@pytest.fixture(scope="module")
def repository(lab, tmp_path_factory):
    root, key = lab.root("node0"), tmp_path_factory.mktemp("site") / "key.asc"
    root.write("/root/make-repository", (Path(__file__).parents[1] / "make-repository").read_text())
    root.output("sh /root/make-repository", seconds=300)
    key.write_text(root.output("cat /srv/slurm/key.asc"), newline="\r\n")
    return {
        "url": "/srv/slurm",
        "key": str(key),
        "names": "slurm-smd",
        "version": supported()[lab.system].slurm,
    }


def test_another_version_than_the_declared_one_is_not_installed(lab, repository):
    run = lab.failure("site", slurm_repository=repository | {"version": "25.05"})
    assert "slurm-smd" in run.text
    assert lab.root("node0").run("command -v sinfo").stdout == ""


def test_a_cluster_is_built_from_it(lab, repository):
    lab.site(slurm_repository=repository)
    assert lab.site(slurm_repository=repository, slurm_skip_unchanged=False).changed_hosts == set()
    assert lab.session("demo").output("srun --gres=gpu:1 printenv CUDA_VISIBLE_DEVICES") == "0"
    held = lab.root("node0").output("apt-mark showhold").split()
    assert held == [f"slurm-smd{part}" for part in ("", "-client", "-slurmctld", "-slurmd")]


def test_without_the_setting_debians_packages_do_not_replace_it(lab):
    run = lab.failure("site")
    assert "its packages have the names of smd, and the inventory asks for those of debian" in run.text
    assert run.changed_hosts == set()
