"""A job is no login session, so logind tidies up under it when its owner's last session ends."""

import subprocess

import pytest

from labkit import eventually

# What a PyTorch DataLoader does: a late worker opens a semaphore that its parent made earlier.
LOADER = """
import multiprocessing, os, time
context = multiprocessing.get_context("spawn")
lock = context.Lock()
open("/dev/shm/batch", "w").write("kept")
queue = os.popen("ipcmk --queue").read().split()[-1]
print("ready", flush=True)
while not os.path.exists("go-on"):
    time.sleep(0.2)
worker = context.Process(target=id, args=(lock,))
worker.start()
worker.join()
print(open("/dev/shm/batch").read(), worker.exitcode, os.system(f"ipcrm -q {queue}"))
"""
FOLDER = "/etc/systemd/logind.conf.d"
RELOAD = "systemctl kill --signal=HUP systemd-logind"


@pytest.fixture(autouse=True)
def prepared(lab, user):
    lab.log_in("demo")
    user.output("rm -f go-on")
    user.write("loader.py", LOADER)


def ssh(lab, command):
    """A session of demo's on node1, which shares its connection with no other."""
    trust = ["-i", lab.folder / "id_ed25519", "-o", f"UserKnownHostsFile={lab.folder}/known_hosts"]
    return subprocess.Popen(["ssh", *trust, f"demo@{lab.members['node1']}", command])


def is_logged_in(lab):
    return "demo" in lab.root("node1").output("loginctl list-users --no-legend").split()


def wait_for_logout(lab, session):
    assert session.wait(60) == 0
    eventually(lambda: is_logged_in(lab), False)


def start_loader(user):
    job = user.submit("--nodelist=node1 --output=loader.out", 'python3 -c "$(cat loader.py)"')
    user.wait_for("cat loader.out", "ready")
    return job


def finish_loader(user, job):
    user.output("touch go-on")
    user.wait_for(f"squeue --noheader --jobs={job} --states=RUNNING,COMPLETING", "")
    assert user.output("cat loader.out").splitlines() == ["ready", "kept 0 0"]


def test_a_job_keeps_its_shared_memory_through_its_owners_logout(lab, user):
    job = start_loader(user)
    wait_for_logout(lab, ssh(lab, 'test -d "$XDG_RUNTIME_DIR"'))
    finish_loader(user, job)


def test_a_run_protects_a_running_job_from_the_sites_own_settings_and_ends_no_session(lab, user):
    node, logind = lab.root("node1"), "systemctl show -P InvocationID systemd-logind"
    harden = (
        f"mkdir -p {FOLDER}; rm -f {FOLDER}/*slurmwright*; "
        f"printf '[Login]\\nRemoveIPC=yes\\nKillUserProcesses=yes\\n' >{FOLDER}/zzz-site.conf; {RELOAD}"
    )
    with lab.planted("node1", harden, f"rm {FOLDER}/zzz-site.conf; {RELOAD}"):
        job, started = start_loader(user), node.output(logind)
        with ssh(lab, "until [ -e leave ]; do sleep 0.2; done; rm leave") as session:
            try:
                eventually(lambda: is_logged_in(lab), True)
                assert lab.site().changed_hosts == {"node1"}
                assert node.output(logind) == started
            finally:
                user.output("touch leave")
            wait_for_logout(lab, session)
        finish_loader(user, job)


def test_a_job_keeps_its_files_in_the_runtime_folder_of_the_session_that_submitted_it(lab, user):
    script = "cd $XDG_RUNTIME_DIR; echo kept >own; touch ~/ready; until [ -e ~/go-on ]; do sleep 0.2; done"
    user.write("own.sh", f"#!/bin/sh -e\n{script}\ncat $XDG_RUNTIME_DIR/own\n")
    submit = "sbatch --quiet --nodelist=node1 --output=own.out own.sh"
    wait_for_logout(lab, ssh(lab, f"rm -f ready; {submit}; until [ -e ready ]; do sleep 0.2; done"))
    user.output("touch go-on")
    user.wait_for("cat own.out", "kept", seconds=10)


def test_a_job_is_not_told_of_a_runtime_folder_that_its_node_lacks(lab):
    own = lab.log_in("demo")
    assert own.check_output("printenv XDG_RUNTIME_DIR") == "/run/user/1500"
    assert own.check_output("srun --nodelist=node2 sh -c 'echo ${XDG_RUNTIME_DIR-none}'") == "none"
