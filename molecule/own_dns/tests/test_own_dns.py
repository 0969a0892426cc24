import base64
import os
import subprocess

import yaml

NODES = ["node1.lab.test", "node2.lab.test"]


def nodes_that_run(user):
    return sorted(user.output("srun -N2 --gres=gpu:volta:1 printenv SLURMD_NODENAME").split())


def test_jobs_run_from_the_separate_login_host(user):
    assert user.output("hostname") == "login1.lab.test"
    assert nodes_that_run(user) == NODES


def test_declared_values_win(user):
    assert user.output("sinfo --noheader --format='%P %l %D %m %G %f'").splitlines() == [
        "long 8-04:00:00 1 2048 gpu:volta:1 avx2,nvlink",
        "short* 30:00 2 2048 gpu:volta:1 avx2,nvlink",
    ]
    assert user.output("scontrol show config | grep ^ClusterName").split()[2] == "campus"
    assert user.output("srun sh -c 'id -u slurm; id -g munge'").split() == ["990", "980"]


def test_the_sites_own_files_and_folders_are_left_alone(lab):
    controller = lab.host("node0.lab.test")
    assert "Slurmwright" not in controller.file("/etc/hosts").content_string
    assert controller.file("/var/log").user == "root"
    assert controller.file("/var/log/controller.log").size > 0
    assert controller.file("/srv/slurm/state/clustername").exists


def test_a_vaulted_key_replaces_the_made_one_and_stays_secret(lab, user, tmp_path):
    key = base64.b64encode(os.urandom(64)).decode()
    password, variables = tmp_path / "password", tmp_path / "key.yml"
    password.write_text("only for this test")
    encrypt = [
        "ansible-vault",
        "encrypt_string",
        f"--vault-password-file={password}",
        "--stdin-name=slurm_munge_key",
    ]
    variables.write_text(
        subprocess.run(encrypt, input=key, capture_output=True, text=True, check=True).stdout
    )
    before = lab.starts()

    run = lab.site("-vvv", "--diff", f"--vault-password-file={password}", "-e", f"@{variables}")

    assert {lab.munge_key(name) for name in lab.members} == {key}
    assert lab.restarted_since(before) == {(name, "munge") for name in lab.members}
    assert key[:24] not in run.output
    assert key[:24] not in lab.root(NODES[0]).output("journalctl --no-pager")
    assert nodes_that_run(user) == NODES
    assert lab.site().changed_hosts == set()


def test_a_node_that_missed_a_change_takes_it_up_on_the_next_run(lab):
    settings = yaml.safe_load((lab.inventory / "group_vars/all").read_text())["slurm_config"]
    change = {"slurm_config": settings | {"SlurmdDebug": "verbose"}, "slurm_skip_unchanged": True}
    node, debug_level = lab.root(NODES[1]), "scontrol show slurmd | awk '/Slurmd Debug/ {print $NF}'"
    lab.site("--limit", f"!{NODES[1]}", **change)
    assert node.output(debug_level) == "3"
    before = lab.starts()
    assert lab.site(**change).changed_hosts == {NODES[1]}
    node.wait_for(debug_level, "4", seconds=10)
    assert lab.restarted_since(before) == set()


def test_switching_to_configless_and_back_keeps_a_job_running(lab, user):
    job = user.submit(f"--nodelist={NODES[0]} --mem=100M")
    identity, local_file = user.job_identity(job), lab.host(NODES[0]).file("/etc/slurm/slurm.conf")
    for configless, percent in ((True, 91), (False, 92)):
        lab.site(slurm_configless=configless, slurm_cgroup_config={"MaxRAMPercent": percent})
        assert local_file.exists is not configless
        folder = "/run/slurm/conf" if configless else "/etc/slurm"
        assert f"MaxRAMPercent={percent}" in user.output(
            f"srun --nodelist={NODES[0]} cat {folder}/cgroup.conf"
        )
        assert nodes_that_run(user) == NODES
        assert user.job_identity(job) == identity
