"""One term, in order."""

import email
import email.policy
import re

import pytest

from accountkit import in_seconds, leave_queue, refusal
from labkit import PROJECT, eventually

STATE = "squeue --noheader --states=all --format=%T --jobs="
CROWD = [f"crowd{number}" for number in range(25)]


def test_a_wrong_password_stops_the_run_before_sssd_has_it(lab, campus):
    assert "let in only admins, those on a roster, and the members of physics" in campus.site("--check").text
    wrong = campus.variables["slurm_directory"] | {"bind_password": "wr0ng"}
    run = campus.failure("-v", slurm_directory=wrong)
    assert "Invalid credentials" in run.text
    assert "wr0ng" not in run.text
    assert not lab.host("node1").file("/etc/sssd/sssd.conf").exists


def test_the_term_begins_with_one_run(campus):
    run = campus.site("--diff", "-v")
    assert campus.password not in run.output
    assert "Make local accounts for assistant1, bea, cem, whom the directory does not know." in run.text
    assert campus.site().changed_hosts == set()
    assert campus.site(slurm_skip_unchanged=False).changed_hosts == set()


def test_a_server_that_the_ca_does_not_vouch_for_is_refused(campus):
    other = campus.variables["slurm_directory"] | {"ca_file": "/etc/ssl/certs/ca-certificates.crt"}
    assert "cannot be searched" in campus.failure(slurm_directory=other).text
    assert campus.can_log_in("ada")


@pytest.mark.parametrize(
    ("user", "account"),
    [
        ("ada", "physics"),
        ("Carol", "physics"),
        ("primary", "physics"),
        ("bea", "cs231"),
        ("visitor", "cs231"),
    ],
)
def test_people_log_in_with_their_key_and_submit(lab, campus, user, account):
    assert campus.can_log_in(user)
    partition = "members" if account == "physics" else "main"
    said = lab.session(user).output(f"srun -p {partition} -t 1 sh -c 'echo $SLURM_JOB_ACCOUNT $PWD'")
    assert said == f"{account} /home/{user}"


def test_others_of_the_directory_stay_out(lab, campus):
    assert not campus.can_log_in("stranger")
    assert not campus.can_log_in("lapsed")
    assert "Invalid account" in refusal(lab.session("stranger"))
    lapsed = lab.session("lapsed")
    lapsed.submit("--nodelist=node1")
    assert not campus.can_log_in("lapsed", "node1")
    leave_queue(lapsed)


def test_a_namesake_in_the_directory_cannot_open_a_local_account(lab, campus):
    campus.add_users("demo", "cem", "twin", more="userPassword: pw\n")
    ada = lab.session("ada")
    assert ada.output("echo pw | su twin -c whoami") == "twin"
    for name in ("demo", "cem"):
        assert ada.run(f"echo pw | su {name} -c whoami").rc != 0
        assert ada.run(f"sss_ssh_authorizedkeys {name}").stdout == ""
    assert not campus.can_log_in("demo")


def test_an_admin_by_primary_group_has_no_caps_and_reaches_a_node(lab, campus):
    assert campus.can_log_in("boss", "node1")
    assert not campus.can_log_in("ada", "node1")
    assert lab.root("node0").output("ls /etc/systemd/system/user-$(id -u boss).slice.d")


def test_a_newcomer_can_submit_within_minutes_and_with_no_run(lab, campus):
    # The inventory has named this one from the start, before the directory had them.
    campus.add_users("student1", "newcomer", group="physics")
    eventually(lambda: campus.accounts_of("newcomer"), ["physics"], 150)
    assert campus.can_log_in("newcomer")
    for name in ("newcomer", "student1"):
        lab.session(name).wait_for("srun --quiet --immediate=20 -p members -t 1 pwd", f"/home/{name}", 150)


def test_the_lab_has_a_cap_and_a_preempted_job_goes_on_where_it_was(lab, campus):
    ada, carol = lab.session("ada"), lab.session("Carol")
    for name in ("checkpoint.sbatch", "checkpoint.py"):
        ada.write(name, (PROJECT / "examples" / name).read_text())
    ada.submit("--nodelist=node1 --gres=gpu:2")
    over = ada.submit("--gres=gpu:1", state="PENDING")
    ada.wait_for(f"squeue --noheader --format=%r --jobs={over}", "QOSMaxGRESPerUser")
    ada.output("sbatch --qos=spare --output=spare.out checkpoint.sbatch 40")
    ada.wait_for("cat spare.out", "Starting at step 0.")
    carol.output("srun --nodelist=node2 --gres=gpu:2 -t 1 true", 240)
    ada.wait_for("tail -n 1 spare.out", "Finished all 40 steps.", 300)
    saved = re.search(r"Saved step (\d+)", output := ada.output("cat spare.out"))[1]
    assert f"Starting at step {saved}.\nFinished all 40 steps." in output
    leave_queue(ada)
    lab.session("student1").output("srun --nodes=2 --gres=gpu:2 -t 1 true")


def test_the_class_has_short_jobs_a_budget_and_an_assistant(lab, campus):
    bea, assistant = lab.session("bea"), lab.session("assistant1")
    assert "AssocMaxWallDurationPerJobLimit" in refusal(bea, "--time=3:00:00")
    assert "AssocMaxGRESPerJob" in refusal(bea, "--gres=gpu:2")
    shown = "sacctmgr -nP show assoc user=bea format=GrpTRESMins"
    assert bea.output(shown) == "gres/gpu=1200"
    # A budget that a test can use up.
    assistant.output("sacctmgr -i modify user where name=bea set GrpTRESMins=gres/gpu=2")
    bea.output("srun --gres=gpu:1 --time=2 sleep 62", 120)
    job = bea.submit("--gres=gpu:1 --time=2", state="PENDING")
    bea.wait_for(f"squeue --noheader --format=%r --jobs={job}", "AssocGrpGRESMinutes")
    assert campus.make_a_pass() == ""
    assert bea.output(shown) == "gres/gpu=2"
    assistant.output(f"scancel {job}")
    bea.wait_for(STATE + job, "CANCELLED")


def test_a_job_mails_its_result(lab, campus):
    lab.session("ada").submit("--mail-type=FAIL --job-name=$'run\\nBcc: x@example.org'", "exit 3", "FAILED")
    campus.server.wait_for("ls /srv/site/mail/new | wc -l", "1")
    mail = email.message_from_string(
        campus.server.output("cat /srv/site/mail/new/*"), policy=email.policy.default
    )
    assert (mail["X-RcptTo"], mail["From"], mail["Bcc"]) == ("ada@example.org", "slurm@example.org", None)
    assert "State: FAILED\nExit code: 3" in mail.get_content()


def test_while_the_directory_is_down_nobody_is_removed(lab, campus):
    head, before = lab.root("node0"), campus.accounts_of("ada")
    with lab.planted("node2", "systemctl kill -s STOP site-ldap", "systemctl kill -s CONT site-ldap"):
        assert "gives no answer for the group physics" in campus.make_a_pass()
        assert campus.can_log_in("ada")
        lab.session("ada").output("srun -t 1 true")
        assert "gives no answer" in lab.try_play("doctor", **campus.variables).text
        # With no cache, a user looks just like one who was deleted.
        head.output("systemctl stop sssd sssd-nss && rm /var/lib/sss/{db,mc}/* && systemctl start sssd")
        assert "gives no answer" in campus.make_a_pass()
        assert "gives no answer" in campus.site().text
        assert campus.accounts_of("ada") == campus.accounts_of("primary") == before
        campus.enrol("assistant1", "bea", "cem", "visitor", "dora")
        assert "the directory does not answer" in campus.failure().text
        campus.enrol("assistant1", "bea", "cem", "visitor")
    head.output("systemctl restart sssd")
    eventually(campus.make_a_pass, "")


def test_someone_who_leaves_the_group_is_out_and_their_job_finishes(lab, campus):
    carol = lab.session("Carol")
    job = carol.submit("", "until [ -e stop ]; do sleep 1; done")
    campus.change_members("delete", "Carol")
    assert campus.make_a_pass() == ""
    assert not campus.can_log_in("Carol")
    assert "AssocGrpSubmitJobsLimit" in refusal(carol)
    carol.output("touch stop")
    carol.wait_for(STATE + job, "COMPLETED")
    campus.site()
    assert campus.accounts_of("Carol") == []
    campus.change_members("add", "Carol")
    campus.make_a_pass()
    assert campus.can_log_in("Carol")
    carol.output("srun -t 1 test -e stop")


def test_a_pass_removes_few_and_none_of_a_group_that_was_emptied(lab, campus):
    def left():
        return len(campus.accounts_of(",".join(CROWD)))

    campus.add_users(*CROWD, group="physics")
    with lab.planted("node0", "systemctl stop slurmwright-people.timer", "true"):
        campus.make_a_pass()
        campus.change_members("delete", *CROWD)
        assert "have lost 25 people at once" in campus.make_a_pass()
        assert left() == 25
        assert "would lock 25 people out" in campus.failure().text
        campus.change_members("add", *CROWD[:10])
        campus.make_a_pass()
        assert left() == 20
    assert "who is in no group of slurm_directory now" in campus.site().text
    assert left() == 10


def test_a_dropped_student_can_neither_log_in_nor_submit_and_comes_back_as_they_were(lab, campus):
    cem = lab.session("cem")
    uid, job = cem.output("echo draft >thesis; id -u"), cem.submit("", "until [ -e stop ]; do sleep 1; done")
    campus.enrol("assistant1", "bea", "dora")
    text = campus.site("--tags=accounting").text
    assert "Lock cem out, who is on no roster now" in text
    assert "Take cem, visitor out of the group cs231" in text
    assert not campus.can_log_in("cem")
    assert not campus.can_log_in("visitor")
    assert campus.accounts_of("visitor") == []
    assert "AssocGrpSubmitJobsLimit" in refusal(cem)
    assert "still has" in lab.failure("archive_home", **campus.variables, user="cem", to="/var/tmp").text
    cem.output("touch stop")
    cem.wait_for(STATE + job, "COMPLETED")
    assert lab.session("dora").output("id -u") != uid
    campus.enrol("assistant1", "bea", "dora", "cem")
    assert "Let cem in again" in campus.site().text
    assert campus.can_log_in("cem")
    assert cem.output("srun -t 1 sh -c 'id -u; cat thesis'").split() == [uid, "draft"]


def test_an_absent_user_of_the_directory_is_out_though_still_in_its_group(campus):
    assert "Lock ada out, whose state is absent" in campus.site(slurm_users={"ada": {"state": "absent"}}).text
    assert (campus.can_log_in("ada"), campus.accounts_of("ada")) == (False, [])


def test_the_roster_expires_with_no_run_and_a_home_is_archived_only_when_asked(lab, campus):
    head = lab.root("node0")
    campus.variables["slurm_reservations"] = {"exam": {"Nodes": "node1", "CoreCnt": 1, "Groups": ["cs231"]}}
    campus.variables["slurm_rosters"]["cs231"]["expires"] = in_seconds(lab, 120)
    campus.site()
    assert campus.can_log_in("bea")
    assert campus.can_log_in("ada")
    assert "has not left" in lab.failure("archive_home", **campus.variables, user="cem", to="/var/tmp").text
    eventually(lambda: campus.accounts_of("bea,cem,assistant1"), [], 240)
    assert not campus.can_log_in("bea")
    assert "Invalid account" in refusal(lab.session("bea"))
    assert head.output("sacctmgr -nP show user assistant1 withcoord format=Coordinators") == ""
    assert head.output("sacct -nXP --user=cem --starttime=now-1hour --format=Account | uniq") == "cs231"
    lab.root("node1").wait_for("getent group cs231 | cut -d: -f4", "slurm")
    head.output("systemctl restart slurmctld")
    head.wait_for("scontrol show reservation exam | grep -c Groups=cs231", "1")
    assert campus.site().changed_hosts == set()
    lab.play("archive_home", **campus.variables, user="cem", to="/var/tmp")
    assert head.output("test ! -e /home/cem && tar -xOf /var/tmp/cem-*.tar.gz cem/thesis") == "draft"


def test_hosts_that_the_site_has_joined_are_only_checked_and_used(lab, campus):
    joined = {"groups": ["physics"]}
    for host in lab.members:
        lab.root(host).output("sed -i 1d /etc/sssd/sssd.conf")
    assert "an sssd.conf of the site's own" in campus.failure().text
    assert "sssd does not know phisics" in campus.failure(slurm_directory={"groups": ["phisics"]}).text
    campus.site(slurm_directory=joined)
    campus.add_users("latecomer", group="physics")
    campus.change_members("delete", "newcomer")
    assert campus.make_a_pass() == ""
    assert [campus.accounts_of(user) for user in ("latecomer", "newcomer", "primary")] == [
        ["physics"],
        [],
        ["physics"],
    ]
    assert (campus.can_log_in("latecomer"), campus.can_log_in("newcomer")) == (True, False)
