import subprocess


def test_drift_is_seen_in_check_mode_and_mended_on_the_drifted_hosts_only(lab, user):
    original = lab.root("node0").output("cat /etc/slurm/slurm.conf")
    lab.root("node0").output(
        "echo KillWait=3 >>/etc/slurm/slurm.conf; scontrol reconfigure; chmod 666 /etc/slurm/gres.conf"
    )
    lab.root("node1").output(
        "systemctl disable --now slurmd; chmod 440 /etc/munge/munge.key; apt-mark unhold slurmd; "
        "dpkg --remove logrotate; grep -v node2 /etc/hosts >/root/hosts; cp /root/hosts /etc/hosts"
    )
    assert lab.site("--check").changed_hosts == {"node0", "node1"}
    assert not lab.host("node1").service("slurmd").is_running

    assert lab.site().changed_hosts == {"node0", "node1"}

    node = lab.host("node1")
    assert lab.root("node0").output("cat /etc/slurm/slurm.conf") == original
    assert lab.host("node0").file("/etc/slurm/gres.conf").mode == 0o644
    assert user.output("scontrol show config | grep ^KillWait").split()[2] == "30"
    assert node.service("slurmd").is_enabled
    assert node.file("/etc/munge/munge.key").mode == 0o400
    assert "node2" in node.file("/etc/hosts").content_string
    assert node.exists("logrotate")
    assert "slurmd" in node.check_output("apt-mark showhold").split()
    assert user.output("srun --nodelist=node1 hostname") == "node1"
    assert lab.site().changed_hosts == set()


def test_a_stray_slurm_conf_on_a_configless_node_is_kept_out_of_the_way(lab, user):
    lab.root("node1").output("echo ClusterName=stale >/etc/slurm/slurm.conf")
    lab.site()
    assert user.output("srun --nodelist=node1 sinfo --noheader --format=%D") == "2"
    assert lab.root("node1").output("cat /var/lib/slurmwright/replaced/slurm.conf.*") == "ClusterName=stale"


def test_a_restart_that_an_interrupted_run_owed_is_made_up(lab):
    # As if a run had been killed between writing the drop-in and restarting slurmd.
    lab.root("node1").output(
        "touch /etc/systemd/system/slurmd.service.d/*; rm /var/lib/slurmwright/receipts/slurmd.json"
    )
    before = lab.starts()
    lab.site()
    assert lab.restarted_since(before) == {("node1", "slurmd")}


def test_a_wrong_hostname_is_set_when_allowed(lab):
    lab.root("node2").output("hostnamectl hostname gpu7")
    lab.site(slurm_set_hostname=True)
    assert lab.root("node2").output("hostname; cat /etc/hostname").split() == ["node2", "node2"]


def test_ssh_keys_and_groups_follow_the_inventory_and_spare_the_users_own_lines(lab, tmp_path):
    key = tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    declared = {"uid": 2001, "groups": "vision", "ssh_keys": key.with_suffix(".pub").read_text()}
    groups = {"vision": {"gid": 3000}}
    lab.site(slurm_users={"student": declared}, slurm_groups=groups)
    assert lab.host("node0", "student", key).check_output("id -G") == "2001 3000"

    student = lab.session("student")
    student.output("echo '# mine' >>.ssh/authorized_keys")
    lab.site(slurm_users={"student": {"uid": 2001, "shell": "/bin/sh"}}, slurm_groups=groups)
    assert student.output("cat .ssh/authorized_keys; id -G; echo $SHELL").splitlines() == [
        "# mine",
        "2001",
        "/bin/sh",
    ]


def test_a_users_link_does_not_lead_ssh_keys_into_another_account(lab):
    public_key = (lab.folder / "id_ed25519.pub").read_text()
    lab.site(slurm_users={"linker": {"uid": 2002}})
    lab.session("linker").output("ln -s /root/.ssh .ssh")
    run = lab.site(slurm_users={"linker": {"uid": 2002, "ssh_keys": [public_key]}})
    assert "The SSH keys of linker were not set" in run.text
    assert "Slurmwright" not in lab.root("node0").output("cat /root/.ssh/authorized_keys")


def test_a_rebuilt_controller_gets_the_key_from_the_nodes_not_from_its_package(lab, user):
    key = lab.munge_key("node1")
    lab.root("node0").output(
        "systemctl stop slurmctld munge; rm -r /var/lib/slurmwright /etc/munge/munge.key; "
        "rm /etc/slurm/slurm.conf; runuser -u munge -- mungekey"
    )
    lab.site()
    assert [lab.munge_key(name) for name in lab.members] == [key] * 3
    assert sorted(user.output("srun -N2 hostname").split()) == ["node1", "node2"]
