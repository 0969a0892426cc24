"""A site's own variables pass, and those that were meant for us do not."""

import pytest

from builders import lines, refusal
from slurmwright._run.variables import VARIABLES, concerns_us


@pytest.mark.parametrize(
    "name",
    [
        *("slurm_exporter_port", "slurm_exporter_version", "slurm_exporter_enabled", "slurm_exporter_config"),
        *("slurm_web_config", "slurm_web_packages", "slurm_mail_footer", "slurm_restd_users", "slurm_port"),
        *(
            "slurm_config_of_physics",
            "slurm_",
            "_slurm_config",
            "my_slurm_config",
            "openhpc_config",
            "slurmrestd_port",
        ),
    ],
)
def test_a_sites_own_variable_is_left_alone(name):
    assert not concerns_us(name)
    assert lines(**{name: "9341"}) == lines()


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("slurm_partition", "slurm_partitions"),
        ("slurm_conf", "slurm_config"),
        ("slurm_ndoe", "slurm_node"),
        ("slurm_gpu", "slurm_gpus"),
        ("SLURM_CONFIG", "slurm_config"),
        ("slurm-cluster-name", "slurm_cluster_name"),
        ("slurm_clustername", "slurm_cluster_name"),
        ("slrum_config", "slurm_config"),
        ("slurmdbd_config", "slurm_dbd_config"),
        ("slurm_tmpdir", "slurm_job_tmpdir"),
        ("slurm_adopt_ssh", "slurm_ssh_adopt"),
        ("slurm_enable_accounting", "slurm_accounting"),
        ("slurm_driver_version", "slurm_nvidia_driver_version"),
        ("slurm_extra_packages", "slurm_packages"),
        ("slurm_munge_key_file", "slurm_munge_key"),
        ("slurm_admins", "slurm_admin_users"),
        ("slurm_cluster", "slurm_cluster_name"),
        ("slurm_accept_licences", "slurm_accept_licenses"),
    ],
)
def test_a_slip_is_refused_with_the_name_that_was_meant(typed, meant):
    assert concerns_us(typed)
    assert f"{typed} (head,n[1-2]): there is no such variable.\n  Fix: did you mean {meant}?" in refusal(
        **{typed: 1}
    )


def test_no_slip_of_one_letter_passes():
    slips = {
        name[:at] + typed + name[at + taken :]
        for name in VARIABLES
        for at in range(len(name) - 1)
        for typed, taken in (("", 1), ("x", 1), (name[at + 1] + name[at], 2))
    }
    assert [slip for slip in slips if not concerns_us(slip)] == []


@pytest.mark.parametrize(
    ("name", "fix"),
    [("slurm_version", "slurm_repository"), ("slurm_roles", "slurm_compute"), ("slurm_db_password", "vault")],
)
def test_another_installers_setting_is_refused_with_what_to_do(name, fix):
    cause, advice = refusal(**{name: "hunter2"}).split("Fix:")
    assert concerns_us(name)
    assert "another Slurm installer" in cause
    assert fix in advice
    assert "hunter2" not in cause + advice
