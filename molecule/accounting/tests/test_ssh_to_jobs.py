import shlex

from labkit import OPEN_GPUS

SSH = "ssh -o BatchMode=yes"


def test_without_a_job_there_ssh_is_refused(alice, bob):
    alice.submit("--nodelist=node1")
    for session, node in ((alice, "node2"), (bob, "node1")):
        refused = session.run(f"{SSH} {node} true")
        assert refused.rc == 254
        assert "you have no active jobs on this node" in refused.stderr


def test_with_a_job_the_session_lands_inside_it(alice):
    job = alice.submit("--nodelist=node1 --gres=gpu:1 --cpus-per-task=1")
    opened = alice.output(f"{SSH} node1 {shlex.quote(OPEN_GPUS)}").split()[1::2]
    assert sorted(opened) == ["ENXIO", "EPERM"]
    assert alice.output(f"{SSH} node1 nproc") == "1"
    assert (
        alice.output(f"{SSH} node1 bash -lc \"'printenv SLURM_TMPDIR'\"") == f"/localscratch/slurm-jobs/{job}"
    )


def test_the_session_ends_with_the_job(alice):
    job = alice.submit("--nodelist=node1")
    ended = alice.run(f"(sleep 3; scancel {job}) & {SSH} node1 'echo in; sleep 60; echo still in'", 50)
    assert ended.stdout.split() == ["in"]
    assert ended.rc == 254


def test_admins_and_ansibles_user_get_in_even_with_slurm_stopped(lab):
    with lab.planted("node2", "systemctl stop slurmd", "systemctl start slurmd"):
        assert lab.session("carol").output(f"{SSH} node2 whoami") == "carol"
        assert lab.host("node2", "admin").check_output("whoami") == "admin"


def test_nobody_can_pass_for_another_user(alice):
    assert "Permission denied" in alice.run(f"{SSH} carol@node1 true").stderr
    assert "Permission denied" in alice.run(f"{SSH} root@node1 true").stderr
