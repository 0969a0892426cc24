"""slurm_packages, from the inventory to the plan. The scenario repairs installs them."""

import pytest

from builders import plan, refusal


def test_each_host_gets_its_own_list():
    hosts = plan(
        slurm_packages=["htop"], hosts={"n1": {"slurm_packages": ["g++", "R"]}, "n2": {"slurm_packages": []}}
    )["hosts"]
    assert {name: own["extra_packages"] for name, own in hosts.items()} == {
        "head": ["htop"],
        "n1": ["g++", "R"],
        "n2": [],
    }


@pytest.mark.parametrize(
    "typed", ["htop ncdu", "htop, ncdu", "[htop, ncdu]", [" htop", None, "ncdu", "htop"]]
)
def test_a_list_may_be_typed_in_any_usual_way(typed):
    assert plan(slurm_packages=typed)["hosts"]["n1"]["extra_packages"] == ["htop", "ncdu"]


@pytest.mark.parametrize("name", ["munge-", "-y", "htop=3.2", "lib*", "./htop.deb", "htop;id", "~i"])
def test_what_apt_would_read_as_more_than_a_name_is_refused(name):
    assert f"slurm_packages (head,n[1-2]): {name!r} is not the name of a package" in refusal(
        slurm_packages=[name]
    )


@pytest.mark.parametrize("name", ["slurm-wlm", "slurmd", "slurm-smd-slurmctld", "slurm-slurmdbd"])
def test_slurms_daemons_are_refused(name):
    assert f"{name} holds a daemon of Slurm" in refusal(slurm_packages=["slurm-wlm-doc", name])
