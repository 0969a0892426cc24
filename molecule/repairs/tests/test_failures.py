import pytest


def failure(lab, **variables):
    run = lab.try_site(**variables)
    assert not run.ok
    return run


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"slurm_node": {"RealMemory": "900T"}}, "slurm_node.RealMemory (node[1-2]): it comes to 943718400"),
        ({"slurm_gpus": [{"File": "/dev/nvidia9"}]}, "/dev/nvidia9 does not exist"),
        ({"slurm_config": {"SelectType": "select/cons_tress"}}, "did you mean select/cons_tres?"),
        ({"slurm_config": {"Novelty": 1}, "slurm_force_keys": ["Novelty"]}, "unrecognized key: Novelty"),
    ],
)
def test_what_the_hosts_cannot_honour_never_goes_live(lab, variables, message):
    run = failure(lab, **variables)
    assert message in run.text
    assert run.changed_hosts == set()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ("1s/$/ [MIG]/", "slurm_gpus (node1): /dev/nvidia0 is in MIG mode, which is not handled yet"),
        ("1d", "GPUs (node1): the node shows"),
        ("d", "GPUs (node1): nvidia-smi fails"),
    ],
)
def test_a_gpu_problem_is_reported_unless_the_devices_are_declared(lab, edit, message):
    lab.root("node1").output(f"sed -i.good '{edit}' /etc/lab/gpus")
    try:
        assert message in failure(lab).text
        lab.site("--check", slurm_gpus=[{"Type": "v100", "File": "/dev/nvidia[0-1]"}])
    finally:
        lab.root("node1").output("mv /etc/lab/gpus.good /etc/lab/gpus")


def test_a_daemon_that_dies_is_quoted(lab, user):
    lab.root("node0").output("mkdir -p /srv/roots; chmod 700 /srv/roots")
    text = failure(lab, slurm_config={"StateSaveLocation": "/srv/roots"}).text
    lab.site()
    assert "Its log says:" in text
    assert "fatal:" in text.partition("Its log says:")[2].partition("Origin:")[0]
    assert "/srv/roots" in text
    assert sorted(user.output("srun -N2 hostname").split()) == ["node1", "node2"]


def test_a_node_that_does_not_register_fails_the_run_with_its_log(lab):
    node = lab.root("node2")
    # slurmd runs and listens, but nothing that it sends to the controller arrives.
    rule = f"to {lab.members['node0']} prohibit"
    node.output(f"ip rule add {rule}")
    lab.root("node0").output("systemctl restart slurmctld")
    try:
        text = failure(lab, slurm_registration_timeout=5).text
    finally:
        node.output(f"ip rule del {rule}; systemctl restart slurmd")
    assert "node2: it has not registered, or does not answer" in text
    assert "Its slurmd says:" in text
    assert "Summary" not in text
    lab.site()


def test_a_cluster_whose_jobs_cannot_start_is_not_green(lab):
    lab.root("node0").output("rm /var/lib/slurmwright/proven.json")
    text = failure(lab, slurm_config={"TaskProlog": "/bin/false"}).text
    lab.site()
    assert "node1: a test job failed" in text
    assert "TaskProlog failed" in text
