"""Other ways to run the database, and turning the features off and on."""

import pytest

from labkit import eventually

PASSWORD = "it's a #1 $ecret\\ é"
SERVER = """
apt-get update && apt-get install -y --no-install-recommends mariadb-server openssl
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=node1 -addext subjectAltName=DNS:node1 \\
    -keyout /etc/mysql/key.pem -out /etc/mysql/cert.pem && chown mysql /etc/mysql/key.pem
printf '[mariadbd]\\nbind-address=*\\nssl_cert=/etc/mysql/cert.pem\\nssl_key=/etc/mysql/key.pem\\n' \\
    >/etc/mysql/mariadb.conf.d/90-open.cnf && systemctl restart mariadb
mariadb <grant.sql
"""
GRANT = r"""SET NAMES utf8mb4; CREATE DATABASE records;
GRANT ALL ON records.* TO sched IDENTIFIED BY 'it''s a #1 $ecret\\ é';"""


def recorded(user):
    job = user.output("srun printenv SLURM_JOB_ID")
    user.wait_for(f"sacct -nPX --jobs={job} --format=State", "COMPLETED")
    return job


@pytest.mark.parametrize("daemon", ["slurmdbd", "mariadb"])
def test_a_stopped_daemon_is_named_by_the_doctor_and_started_again(lab, user, daemon):
    lab.site()
    lab.root("node0").output(f"systemctl stop {daemon}")
    assert f"{daemon} is not running" in lab.failure("doctor").text
    lab.site()
    recorded(user)


def test_everything_returns_after_a_reboot_of_the_controller(lab, user):
    with lab.stopped("node0"):
        pass
    eventually(lambda: user.run("sinfo && sacct").rc, 0)
    recorded(user)


def test_a_new_munge_key_and_maintenance_leave_it_all_working(lab, user):
    lab.play("rotate_munge_key")
    lab.play("maintain", nodes="node2", slurm_maintain_upgrade=False, slurm_maintain_reboot=True)
    recorded(user)
    user.submit("--nodelist=node2")
    assert "step_extern" in user.output("ssh node2 cat /proc/self/cgroup")


def test_enforcement_is_refused_while_it_would_strand_a_user(lab, user):
    lab.site(slurm_default_account=False)
    user.submit("--hold", state="PENDING")
    run = lab.failure("site", slurm_default_account=False, slurm_accounts={"lab": {"Users": "Alice"}})
    assert "waiting for ever (Slurm says: InvalidAccount)" in run.text
    assert "AccountingStorageEnforce" not in lab.live_files()


def test_features_go_off_and_on_again_and_the_history_stays(lab, user):
    lab.site()
    job, running = recorded(user), user.submit("--nodelist=node1")
    pam = "cat /etc/pam.d/sshd /etc/ssh/shosts.equiv /etc/ssh/sshd_config.d/*; true"
    assert "Slurmwright" in lab.root("node1").output(pam)
    lab.site(slurm_accounting=False, slurm_ssh_adopt=False)
    assert "Slurmwright" not in lab.root("node1").output(pam)
    assert user.output("srun hostname").startswith("node")
    wide = user.submit("--nodes=2")
    assert f"{wide} (demo, running)" in lab.failure("site").text
    user.output(f"scancel {wide}")
    user.wait_for("squeue --noheader --format=%i", running)
    lab.site()
    assert user.output(f"sacct -nPX --jobs={job} --format=State") == "COMPLETED"
    assert user.job_identity(running)[0] == "RUNNING"
    recorded(user)


def test_a_pam_stack_that_would_shut_admins_out_is_not_installed(lab):
    module = "$(echo /usr/lib/*/security)/pam_succeed_if.so"
    ours = "sed -i '/BEGIN Slurmwright/,/END Slurmwright/d' /etc/pam.d/sshd"
    with lab.planted("node1", f"{ours}; mv {module} /root", f"mv /root/pam_succeed_if.so {module}"):
        assert "PAM would refuse Alice" in lab.failure("site", slurm_admin_users=["Alice"]).text
        assert "pam_slurm_adopt" not in lab.root("node1").output("cat /etc/pam.d/sshd")
    lab.site()


def test_admins_still_get_in_when_adoption_is_commented_out(lab):
    lab.root("node1").output("sed -i '/pam_slurm_adopt/s/^/#/' /etc/pam.d/sshd")
    # An open connection would not ask PAM again.
    assert lab.site(ansible_ssh_args="-o ControlPath=none").changed_hosts == {"node1"}


def test_a_password_of_the_admins_own(lab, user):
    assert "ecret" not in lab.site("--diff", "-v", slurm_database_password=PASSWORD).output
    recorded(user)
    assert lab.site(slurm_database_password=PASSWORD).changed_hosts == set()


def test_the_records_move_to_the_sites_own_server(lab, user, tmp_path):
    job, server = recorded(user), lab.root("node1")
    server.write("grant.sql", GRANT)
    server.output(SERVER, 300)
    own = {"slurm_dbd_config": {"StorageHost": "node1", "StorageLoc": "records", "StorageUser": "sched"}}
    assert (
        "name its CA in slurm_ca_bundle" in lab.failure("site", slurm_database_password=PASSWORD, **own).text
    )
    (tmp_path / "ca.pem").write_text(server.output("cat /etc/mysql/cert.pem"))
    own["slurm_ca_bundle"] = str(tmp_path / "ca.pem")
    assert "does not let sched in" in lab.failure("site", slurm_database_password="wrong one", **own).text
    own["slurm_database_password"] = PASSWORD
    assert "records on node1 shows none" in lab.failure("site", **own).text
    lab.root("node0").output("systemctl stop slurmdbd; mariadb-dump slurm_acct_db >/home/dump.sql")
    server.output("mariadb records </home/dump.sql")
    lab.root("node0").output("systemctl disable --now mariadb")
    lab.site(**own)
    assert user.output(f"sacct -nPX --jobs={job} --format=State") == "COMPLETED"
    recorded(user)
    assert lab.site(**own).changed_hosts == set()
    lab.play("backup", slurm_backup_to=False, **own)
    assert "database.sql" in lab.root("node0").output("tar -tf /var/backups/slurmwright/*.tar.gz")
