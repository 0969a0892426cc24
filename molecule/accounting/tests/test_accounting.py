import json


def test_check_mode_shows_the_accounts_and_changes_nothing(switch):
    assert "+ account def-alice Parent=root Fairshare=3 GrpTRES:gres/gpu=1" in switch.preview.text
    assert "+ user bob in vision" in switch.preview.text
    assert "+ reservation deadline" in switch.preview.text
    assert switch.is_untouched


def test_a_job_that_named_an_unknown_account_runs_in_the_users_own(switch, user):
    user.wait_for(f"sacct -nPX --jobs={switch.job} --format=Account,State", "default|COMPLETED")
    assert "detour" not in user.output("sacctmgr -nP show account")


def test_the_password_is_roots_and_slurms_alone(lab, switch, user):
    password = json.loads(lab.root("node0").output("cat /var/lib/slurmwright/database.json"))["password"]
    assert len(password) > 30
    assert password not in switch.run.output
    assert password not in lab.root("node0").output("journalctl; cat /var/log/slurm/*; ps -efww")
    for path in ("/etc/slurm/slurmdbd.conf", "/var/lib/slurmwright/database.json"):
        assert "Permission denied" in user.run(f"cat {path}").stderr


def test_mariadb_is_tuned_and_listens_locally(lab):
    ask = "SELECT @@innodb_buffer_pool_size, @@innodb_log_file_size, @@innodb_lock_wait_timeout"
    assert lab.root("node0").output(f"mariadb -N -e '{ask}'").split() == [str(2**27), str(2**25), "900"]
    assert lab.root("node0").output("ss -Hltn sport 3306").split()[3::5] == ["127.0.0.1:3306"]


def test_another_groups_account_qos_and_reservation_are_refused(alice, bob):
    assert "Invalid account" in alice.run("srun --account=vision true").stderr
    assert "Invalid qos" in alice.run("srun --qos=debug true").stderr
    assert "Access denied to requested reservation" in alice.run("srun --reservation=deadline true").stderr
    assert bob.output("srun --account=vision --qos=debug --reservation=deadline hostname") == "node2"


def test_a_job_over_the_gpu_limit_waits_and_sacct_shows_the_gpu(alice):
    first = alice.submit("--gres=gpu:1")
    second = alice.submit("--gres=gpu:v100:1", "true", state="PENDING")
    alice.wait_for(f"squeue --noheader --jobs={second} --format=%r", "AssocGrpGRES")
    alice.output(f"scancel {first}")
    alice.wait_for(f"sacct -nPX --jobs={second} --format=Account,State", "def-alice|COMPLETED")
    held = alice.output(f"sacct -nPX --jobs={second} --format=AllocTRES").split(",")
    assert {"gres/gpu=1", "gres/gpu:v100=1"} <= set(held)


def test_fair_share_sets_the_priority(alice):
    assert alice.output("sshare -nP --accounts=def-alice --format=RawShares | head -1") == "3"
    assert alice.output("sprio --weights --noheader --format=%F") == "100000"


def test_a_second_run_changes_nothing(lab):
    assert lab.site().changed_hosts == set()
