import pytest

from labkit import IS_EL, eventually

HOSTS = ["node0", "node1", "node2"]


@pytest.mark.parametrize("name", HOSTS)
def test_accounts_have_the_same_ids_everywhere(lab, name):
    host = lab.host(name)
    ids = {user: (host.user(user).uid, host.user(user).gid) for user in ("slurm", "munge", "student")}
    assert ids == {"slurm": (64030, 64030), "munge": (64031, 64031), "student": (2001, 2001)}
    assert host.user("student").gecos == "A `student`; 'quoted'"


def test_a_nodes_own_name_leads_to_its_address_and_not_to_loopback(lab, user):
    assert user.output("srun --nodelist=node1 hostname --ip-address").split()[0] == lab.members["node1"]


def test_a_declared_user_runs_jobs_with_their_groups_and_home(lab):
    assert lab.session("student").output("srun sh -c 'id -G; touch new; stat -c %U:%a .'").split() == [
        "2001",
        "3000",
        "student:700",
    ]


@pytest.mark.parametrize("name", HOSTS)
def test_every_host_resolves_the_others_without_dns(lab, name):
    for other, address in lab.members.items():
        if other != name:
            assert lab.root(name).output(f"getent --service=files hosts {other}").split() == [address, other]


def test_nodes_take_their_time_from_the_named_server(lab):
    eventually(lambda: lab.root("node1").output("chronyc -c tracking").split(",")[1], lab.members["node0"])


def test_a_file_that_we_overwrote_is_kept(lab):
    assert "pool " in lab.root("node1").output("cat /var/lib/slurmwright/replaced/chrony.conf.*")


def test_slurm_is_held_and_munge_is_not(lab):
    if IS_EL:
        held = lab.root("node1").output("dnf --quiet versionlock list").split()
        assert {lock.partition("-0:")[0] for lock in held} == {"slurm", "slurm-slurmd", "slurm-pam_slurm"}
        return
    shared = {"slurm-client", "slurm-wlm-basic-plugins"}
    assert set(lab.root("node0").output("apt-mark showhold").split()) == shared | {"slurmctld"}
    assert set(lab.root("node1").output("apt-mark showhold").split()) == shared | {
        "slurmd",
        "libpam-slurm-adopt",
    }


def test_there_is_one_munge_key_and_only_munge_can_read_it(lab):
    assert len({lab.munge_key(name) for name in HOSTS}) == 1
    for name in HOSTS:
        key = lab.host(name).file("/etc/munge/munge.key")
        assert (key.user, key.group, key.mode, key.size) == ("munge", "munge", 0o400, 128)


def test_a_users_credential_is_decoded_on_another_host(lab, user):
    credential = user.output("munge --no-input")
    assert "demo (1500)" in lab.root("node2").output(f"echo {credential} | unmunge")


def test_nodes_fetch_their_configuration(lab):
    node = lab.host("node1")
    assert not node.file("/etc/slurm/slurm.conf").exists
    assert "NodeName=node1 " in node.file("/run/slurm/conf/slurm.conf").content_string


@pytest.mark.parametrize(("name", "daemon"), [("node0", "slurmctld"), ("node1", "slurmd")])
def test_a_daemon_moves_to_its_new_log_after_rotation(lab, name, daemon):
    root, log = lab.root(name), f"/var/log/slurm/{daemon}.log"
    root.output(f"logrotate --force /etc/logrotate.d/{daemon}")
    assert lab.host(name).file(f"{log}.1").size > 0
    root.wait_for(f"readlink /proc/$(systemctl show -P MainPID {daemon})/fd/* | grep ^{log}", log, seconds=10)
