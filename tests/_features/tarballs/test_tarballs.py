import hashlib

import pytest

from builders import plan, refusal

SHA = "ab" * 32
BUILD = {"version": "25.11.5", "sha256": SHA}
KEY = "slurm-25.11.5-1.debian13.abababab-x86_64"
PYXIS = {"source": "https://files.example.org/v0.24.0.tar.gz", "sha256": "cd" * 32}


def places(**options):
    """For each build: whether it is due, where it comes from, and who gets it."""
    made = plan(**{"slurm_build": BUILD} | options)["builds"]
    return {each["build"]["key"]: (each["is_due"], each["origin"], list(each["receivers"])) for each in made}


def test_the_hosts_get_schedmds_packages_from_a_folder_of_their_own():
    made = plan(slurm_build=BUILD)
    packages = made["hosts"]["n1"]["packages"]
    assert packages["repository"]["url"] == f"file:///var/cache/slurmwright/builds/{KEY}"
    assert "slurm-smd-slurmd" in packages["held"]
    assert made["builds"][0]["build"]["source"] == "https://download.schedmd.com/slurm/slurm-25.11.5.tar.bz2"


def test_a_host_that_runs_no_jobs_builds_and_the_controller_only_if_there_is_no_other():
    assert places() == {KEY: (True, "head", ["n1", "n2"])}
    assert places(groups={"slurm_login": ["visitors"]})[KEY][1] == "visitors"


def test_each_architecture_is_built_once_and_on_an_idle_node():
    arm = {"system": {"machine": "aarch64"}}
    found = places(probes={"n1": arm | {"running_jobs": ["7"]}, "n2": arm}, slurm_allow_job_loss=True)
    assert found == {KEY: (True, "head", []), KEY.replace("x86_64", "aarch64"): (True, "n2", ["n1"])}


def test_what_one_host_has_is_not_built_again():
    has = {"builds": [KEY]}
    assert places(probes={"n2": has}) == {KEY: (False, "n2", ["head", "n1"])}
    assert places(probes=dict.fromkeys(["head", "n1", "n2"], has)) == {}


def test_pyxis_is_built_after_slurm_and_for_its_release():
    made = plan(slurm_build=BUILD, slurm_pyxis_package=PYXIS, slurm_enroot_package={"sha256": SHA})
    key = "pyxis-for-25.11-debian13.cdcdcdcd-x86_64"
    assert [each["build"]["key"] for each in made["builds"]] == [KEY, key]
    assert made["builds"][1]["build"]["headers"] == ["slurm-smd-dev"]
    assert made["hosts"]["n1"]["containers"]["packages"][1]["path"].endswith(
        f"{key}/nvslurm-plugin-pyxis.deb"
    )


def test_while_an_upgrade_is_owed_pyxis_is_built_for_the_installed_slurm():
    installed = {"slurm": {"version": "24.11.5-4", "packaging": "debian"}}
    probes = dict.fromkeys(["head", "n1", "n2"], installed)
    options = {"slurm_pyxis_package": PYXIS, "slurm_enroot_package": {"sha256": SHA}}
    build = plan(probes=probes, slurm_build=BUILD, **options)["builds"][1]["build"]
    assert (build["key"][:15], build["headers"]) == ("pyxis-for-24.11", ["libslurm-dev=24.11.5-4"])


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"version": "25.11.5"}, "it has no sha256"),
        ({"sha256": SHA}, "it has no version"),
        (BUILD | {"version": "25.11"}, "Write all three numbers"),
        (BUILD | {"version": "22.05.9"}, "Slurm 22.05.9 cannot be built"),
        (BUILD | {"sha256": "abc"}, "not a SHA-256 checksum"),
        (BUILD | {"source": "/none/slurm.tar.bz2"}, "cannot be read: No such file"),
        ("25.11.5", "it is not a mapping"),
    ],
)
def test_a_bad_setting_is_refused(given, expected):
    assert expected in refusal(plan, slurm_build=given)


def test_a_file_must_have_the_checksum(tmp_path):
    (path := tmp_path / "slurm.tar.bz2").write_bytes(b"x")
    right = hashlib.sha256(b"x").hexdigest()
    assert f"has the checksum {right}" in refusal(plan, slurm_build=BUILD | {"source": str(path)})
    made = plan(slurm_build=BUILD | {"source": str(path), "sha256": right.upper()})
    assert made["builds"][0]["build"]["is_remote"] is False


def test_slurm_comes_from_one_place():
    assert "Keep one" in refusal(plan, slurm_build=BUILD, slurm_repository={"version": "25.11"})


def test_a_system_without_apt_is_refused():
    probes = {host: {"system": {"id": "rocky9"}} for host in ("head", "n1", "n2")}
    assert "Build RPMs yourself" in refusal(plan, probes=probes, slurm_build=BUILD)
