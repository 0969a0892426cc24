import pytest

from builders import lines, plan, refusal


def test_it_is_off_by_default():
    assert (plan()["hosts"]["head"]["auto_repair"], lines(start="RebootProgram")) == (None, [])


def test_the_controller_runs_it_and_never_reboots_a_node_that_others_depend_on():
    hosts = plan(slurm_auto_repair=True, groups={"slurm_login": ["n2"]})["hosts"]
    assert (hosts["head"]["auto_repair"]["never_rebooted"], hosts["n1"]["auto_repair"]) == (["n2"], None)
    assert lines(start="RebootProgram", slurm_auto_repair=True) == ["RebootProgram=/usr/sbin/reboot"]


@pytest.mark.parametrize(
    "config", [{"HealthCheckProgram": "/usr/sbin/nhc"}, {"HealthCheckInterval": 0}, {"RebootProgram": None}]
)
def test_settings_under_which_it_would_do_nothing_are_refused(config):
    assert "slurm_auto_repair: " in refusal(slurm_auto_repair=True, slurm_config=config)
