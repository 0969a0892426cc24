"""What the scenarios' tests need: the lab's hosts through testinfra, and the playbooks."""

import json
import os
import re
import shlex
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import docker
import testinfra
import yaml

from slurmwright._lab.machine import wait_for_ssh

PROJECT = Path(__file__).parents[2]
IS_EL = os.environ.get("LAB_OS", "").startswith("el")
DAEMONS = "munge slurmctld slurmd " + ("chronyd" if IS_EL else "chrony")
# Prints how opening each GPU ends. With no driver, one that the job may use gives ENXIO.
OPEN_GPUS = "python3 -c " + shlex.quote("""
import errno, glob, os
for device in sorted(glob.glob('/dev/nvidia[0-9]*')):
    try:
        os.open(device, os.O_RDWR)
    except OSError as error:
        print(device, errno.errorcode[error.errno])
""")


def eventually(question, expected, seconds=60):
    deadline = time.monotonic() + seconds
    while (answer := question()) != expected and time.monotonic() < deadline:
        time.sleep(0.5)
    assert answer == expected, f"{answer!r} is not {expected!r}"


class Session:
    """A user's login shell on one host."""

    def __init__(self, host, user):
        self._host = host
        self._user = user

    def run(self, command, seconds=90):
        # testinfra takes the status 255 for a broken connection of its own.
        login = f"timeout {seconds} runuser --login %s --command %s; exit $(($? == 255 ? 254 : $?))"
        return self._host.run(login, self._user, command)

    def write(self, path, text):
        self.output(f"mkdir -p $(dirname {path}) && printf %s {shlex.quote(text)} >{path}")

    def batch(self, script, options="", seconds=90):
        """The output of a batch script, which must succeed."""
        self.write("job.sh", script)
        result = self.run(f"sbatch --quiet --wait --output=job.out {options} job.sh", seconds)
        assert result.rc == 0, result.stderr + self.run("cat job.out").stdout
        return self.output("cat job.out")

    def output(self, command, seconds=90):
        result = self.run(command, seconds)
        assert result.rc == 0, f"{command}\n{result.stdout}{result.stderr}"
        return result.stdout.strip()

    def wait_for(self, command, expected, seconds=60):
        """Until the command succeeds and prints this. One that fails prints nothing too."""

        def answer():
            result = self.run(command)
            printed = result.stdout.strip()
            return printed if result.rc == 0 else (f"exit status {result.rc}", printed, result.stderr)

        eventually(answer, expected, seconds)

    def submit(self, options, script="sleep 600", state="RUNNING"):
        job = self.output(f"sbatch --parsable {options} --wrap {shlex.quote(script)}")
        self.wait_for(f"squeue --noheader --states=all --jobs={job} --format=%T", state)
        return job

    def job_identity(self, job):
        """What would differ if the job had been requeued or ended."""
        return self.output(
            f"squeue --noheader --jobs={job} --Format=State,StartTime,RestartCnt,NodeList"
        ).split()


class WatchedJobs:
    """A GPU job that counts on node1, and one that waits for its GPUs. No change may touch either."""

    def __init__(self, user, holds="--nodelist=node1 --gres=gpu:2", wants="--nodelist=node1 --gres=gpu:1"):
        self._user = user
        user.output("rm -f stop")
        # Just after a controller's start, srun may say that it waits, for a minute. Errors still show.
        count = "i=0; until [ -e stop ]; do echo $((i += 1)); sleep 0.5; done; srun --quiet echo finished"
        self.running = user.submit(f"{holds} --output=count.out", count)
        self.waiting = user.submit(wants, "true", state="PENDING")
        self._identity = user.job_identity(self.running)

    def check(self):
        assert self._user.job_identity(self.running) == self._identity
        state = self._user.output(f"squeue --noheader --jobs={self.waiting} --Format=State,RestartCnt")
        assert state.split() == ["PENDING", "0"]
        self._user.output("n=$(wc -l <count.out); sleep 1; [ $(wc -l <count.out) -gt $n ]")

    def finish(self):
        self._user.output("touch stop")
        ask = f"squeue --noheader --states=all --jobs={self.running},{self.waiting} --Format=State,RestartCnt"
        self._user.wait_for(f"{ask} | xargs", "COMPLETED 0 COMPLETED 0", seconds=180)
        lines = self._user.output("cat count.out").splitlines()
        out_of_step = [line for number, line in enumerate(lines, 1) if line != str(number)]
        assert out_of_step == ["finished"], f"The job's output leaves its count with {out_of_step[:10]}"
        assert lines[-1] == "finished"


def read_past(process, task):
    """Reads a run's output until a task whose title holds these words has given its first result."""
    seen = []
    for line in process.stdout:
        if any(title.startswith("TASK [") and task in title for title in seen[-1:]) and line.strip():
            return
        seen.append(line)
    raise AssertionError(f"The run ended before {task!r}:\n{''.join(seen[-60:])}")


class Run:
    """A run of a playbook, once it has ended."""

    def __init__(self, process):
        with process:
            self.output = process.stdout.read()
        self.ok = process.returncode == 0
        # Ansible wraps long messages.
        self.text = " ".join(self.output.split())
        self.changed = {
            host: int(n) for host, n in re.findall(r"(?m)^(\S+) +: ok=\d+ +changed=(\d+)", self.output)
        }

    @property
    def changed_hosts(self):
        assert self.changed, self.output
        return {host for host, count in self.changed.items() if count}


class Lab:
    def __init__(self):
        self.name = os.environ["SLURMWRIGHT_LAB"]
        self.system = os.environ["LAB_OS"]
        self.inventory = Path(os.environ["MOLECULE_EPHEMERAL_DIRECTORY"], "inventory")
        self.folder = (self.inventory / "lab.yml").resolve().parent

    def hosts_in(self, *groups):
        listed = yaml.safe_load((self.folder / "inventory.yml").read_text())
        return {
            name: given["ansible_host"] for group in groups for name, given in listed[group]["hosts"].items()
        }

    @property
    def members(self):
        return self.hosts_in("slurm_controller", "slurm_login", "slurm_compute")

    def ssh_address(self, name):
        return self.members[name]

    def host(self, name, user="root", key=None):
        return testinfra.get_host(
            f"ssh://{user}@{self.ssh_address(name)}",
            ssh_identity_file=str(key or self.folder / "id_ed25519"),
            ssh_extra_args=f"-o UserKnownHostsFile={self.folder}/known_hosts -o IdentitiesOnly=yes",
            controlpath=f"{self.folder}/{user}@{name}",
        )

    def root(self, name):
        return Session(self.host(name), "root")

    def session(self, user):
        return Session(self.host(next(iter(self.hosts_in("slurm_login")))), user)

    def log_in(self, user):
        """Over SSH, as the user would, and so with a systemd session of their own."""
        key = shlex.quote((self.folder / "id_ed25519.pub").read_text())
        self.session(user).output(f"mkdir -p .ssh && echo {key} >.ssh/authorized_keys")
        return self.host(next(iter(self.hosts_in("slurm_login"))), user)

    def _with_openssh(self, program, *words):
        trust = ["-i", self.folder / "id_ed25519", "-o", f"UserKnownHostsFile={self.folder}/known_hosts"]
        done = subprocess.run(
            [program, *trust, *words], input="exit\n", capture_output=True, text=True, check=True
        )
        return done.stdout

    def copy_in(self, user, path, name="node0"):
        self._with_openssh("scp", path, f"{user}@{self.members[name]}:")

    def greeting(self, user):
        return self._with_openssh("ssh", "-tt", f"{user}@{self.members['node0']}")

    def container(self, name):
        return docker.from_env().containers.get(f"slurmwright-{self.name}-{name}")

    def up(self, *options):
        subprocess.run(["slurmwright", "lab", "up", *options], check=True)

    def gpu(self, name, minor, **values):
        settings = [f"{key}={value}" for key, value in values.items()]
        subprocess.run(["slurmwright", "lab", "gpu", name, str(minor), *settings], check=True)

    def boot(self, name):
        self.container(name).start()
        wait_for_ssh(self.container(name))

    def remove(self, name):
        self.container(name).remove(force=True)

    def start(self, playbook, *options, **variables):
        path = "site.yml" if playbook == "site" else f"playbooks/{playbook}.yml"
        return subprocess.Popen(
            ["ansible-playbook", "-i", self.inventory, path, "-e", json.dumps(variables), *options],
            cwd=PROJECT,
            env=os.environ | {"ANSIBLE_FORCE_COLOR": "0", "ANSIBLE_NOCOLOR": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def try_play(self, playbook, *options, **variables):
        return Run(self.start(playbook, *options, **variables))

    def play(self, playbook, *options, **variables):
        run = self.try_play(playbook, *options, **variables)
        assert run.ok, run.output[-6000:]
        return run

    def failure(self, playbook, *options, **variables):
        run = self.try_play(playbook, *options, **variables)
        assert not run.ok, run.output[-6000:]
        return run

    def try_site(self, *options, **variables):
        return self.try_play("site", *options, **variables)

    def site(self, *options, **variables):
        return self.play("site", *options, **variables)

    def kill_after(self, task, playbook, *options, **variables):
        """Kills the run as soon as the task has given a result."""
        with self.start(playbook, *options, **variables) as process:
            read_past(process, task)
            process.kill()

    @contextmanager
    def stopped(self, name):
        self.container(name).stop()
        try:
            yield
        finally:
            self.boot(name)

    @contextmanager
    def planted(self, name, plant, remove):
        self.root(name).output(plant)
        try:
            yield
        finally:
            self.root(name).output(remove)

    def node_state(self, name):
        """Such as 'idle none' or 'drained new fan'."""
        # Asked for one node, slurmctld may show it with the CPUs of a job that has ended.
        listing = self.root("node0").output("sinfo --noheader --Node --format='%N %T %E'")
        line = "".join(re.findall(rf"(?m)^{re.escape(name)} (.*)", listing)[:1])
        # Without accounting, Slurm 24.11 keeps showing the reason of a drain that has ended.
        return re.sub(r"^((idle|mixed|allocated)\S*) .*", r"\1 none", line)

    def live_files(self):
        return self.root("node0").output("cd /etc/slurm && cat slurm.conf gres.conf cgroup.conf")

    def starts(self):
        """An id for each start of each daemon. A reconfigure keeps it, and a restart changes it."""
        ask = f"for unit in {DAEMONS}; do echo $unit=$(systemctl show -P InvocationID $unit); done"
        answers = {name: self.host(name).check_output(ask) for name in self.members}
        return {
            (name, unit): start
            for name in answers
            for unit, start in re.findall(r"(\w+)=(\w*)", answers[name])
        }

    def restarted_since(self, before):
        return {daemon for daemon, start in self.starts().items() if before.get(daemon, start) != start}

    def munge_key(self, name):
        return self.root(name).output("base64 --wrap=0 /etc/munge/munge.key")
