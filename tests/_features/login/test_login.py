"""SSH into jobs, login hosts and the guide, and bad input for what researchers use."""

import re

import pytest
from ansible.module_utils._slurmwright.login import pam

from builders import built, cluster, hardware, job, plan, refusal

TMPDIR, ADOPT, LOGIN = (
    {name: True} for name in ("slurm_job_tmpdir", "slurm_ssh_adopt", "slurm_manage_login")
)
SOME_SUM = {"sha256": "a" * 64}


def guide(**options):
    files = plan("cluster", **LOGIN, **options)["guide"]["files"]
    return {file["path"].rpartition("/")[2]: file["content"] for file in files}


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        (TMPDIR | {"slurm_config": {"Prolog": "prolog.sh"}}, "is not a plain absolute path"),
        (TMPDIR | {"slurm_config": {"Epilog": "/x;reboot"}}, "is not a plain absolute path"),
        ({"slurm_local_scratch": "/"}, "cannot hold the jobs' folders"),
        ({"slurm_local_scratch": "/a/.."}, "cannot hold the jobs' folders"),
        (ADOPT | {"slurm_config": {"TaskPlugin": "task/affinity"}}, "without task/cgroup"),
        ({"slurm_admin_users": "ada:root"}, "is not a user's or a group's name"),
        ({"slurm_login_limits": {"memory": 8}}, "Add a unit"),
        ({"slurm_login_limits": {"cpu": 1}}, "did you mean cpus"),
        ({"slurm_guide_notes": "\x1b[2J"}, "control character"),
        ({"slurm_pyxis_package": {"source": "https://example.org/p.deb"}}, "with its checksum"),
        ({"slurm_enroot_package": SOME_SUM}, "slurm_pyxis_package: job containers need this package"),
        ({"slurm_pyxis_package": {"source": "/none.deb"} | SOME_SUM}, "/none.deb cannot be read"),
        ({"slurm_pyxis_package": {"source": __file__} | SOME_SUM}, "not the given one"),
    ],
)
def test_bad_input_is_refused_with_its_cause(variables, words):
    assert words in refusal(**variables)


def test_adoption_keeps_the_sites_prolog_flags():
    assert cluster(slurm_config={"PrologFlags": "X11"}, **ADOPT).settings["PrologFlags"] == "X11,Contain"


def test_a_node_that_is_a_login_host_or_a_controller_is_exempt():
    hosts = plan(nodes=["head", "n1", "n2"], groups={"slurm_login": ["n1"]}, **ADOPT)["hosts"]
    assert [hosts[name]["ssh_side"] for name in ("head", "n1", "n2")] == [None, "login", "node"]


def test_adoption_waits_for_jobs_that_span_nodes():
    text = refusal(
        plan,
        probes=built(live={"jobs": job(1, nodes="n1") + job(2, nodes="n[1-2]")}, slurm_ssh_adopt=False),
        **ADOPT,
    )
    assert "strand 2 (ada, running)." in text


@pytest.mark.parametrize("groups", [[], ["sudo", "staff"]])
@pytest.mark.parametrize("is_commented_out", [False, True])
def test_each_admin_line_jumps_past_adoption_and_no_line_of_the_system(groups, is_commented_out):
    stack = "account required pam_nologin.so\n@include common-account\n"
    new = pam.with_adoption(stack, "n1", ["root"], groups)
    edited = re.sub(r"(?m)^(?=.*pam_slurm_adopt)", "#" * is_commented_out, new)
    rules = [line for line in edited.splitlines() if not line.startswith("#")]
    landings = {
        rules[n + 1 + int(m[1])] for n, line in enumerate(rules) if (m := re.search(r"success=(\d)", line))
    }
    assert landings == {
        "@include common-account" if is_commented_out else "account [default=ignore] pam_permit.so"
    }
    assert pam.with_adoption(new, "n1", ["root"], groups) == new
    assert pam.without_adoption(new) == stack


def test_caps_go_to_the_login_hosts_or_else_the_controller():
    caps = {"CPUQuota": "200%", "MemoryMax": "25%", "TasksMax": 1024}
    for groups, capped in (({}, "head"), ({"slurm_login": ["door"]}, "door")):
        hosts = plan(groups=groups, **LOGIN)["hosts"]
        assert {name: host["caps"] for name, host in hosts.items() if host["caps"]} == {capped: caps}


def test_the_examples_use_an_open_partition_that_has_the_hardware():
    partitions = {
        "cpu": {"Nodes": "n1", "Default": True, "MaxTime": "INFINITE"},
        "owners": {"Nodes": "n2", "AllowGroups": "vision"},
        "closed": {"Nodes": "n2", "State": "DOWN"},
        "quick": {"Nodes": "n2", "MaxTime": "2"},
    }
    files = guide(probes={"n2": {"hardware": hardware([(0, "Tesla T4")])}}, slurm_partitions=partitions)
    assert re.findall(r"#SBATCH (\S+)", files["hello.sh"])[:2] == ["--partition=cpu", "--time=5"]
    assert re.findall(r"#SBATCH (\S+)", files["gpu.sh"]) == [
        "--partition=quick",
        "--time=2",
        "--gres=gpu:t4:1",
    ]


def test_the_guide_promises_only_what_the_cluster_has():
    files = guide(slurm_ssh_adopt=False, slurm_guide_notes="\ufeffAsk {{ us }}\r\nat $(home)\r\n")
    assert files.keys() == {"README.md", "50-slurmwright", "hello.sh", "array.sh"}
    assert not re.search(r"--gres|sacct|SLURM_TMPDIR|module|ssh NODE", files["README.md"])
    assert "\nAsk {{ us }}\nat $(home)\n" in files["README.md"]
