"""The admin's side: a lab, its inventory as it now stands, and the playbooks."""

import copy
import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import yaml

from drawn.shell import Hosts

PROJECT = Path(__file__).parents[3]
START = yaml.safe_load(Path(__file__).with_name("start.yml").read_text())
NODES = ("node1", "node2")
_GPUS = ["--gpu=node2:0=NVIDIA A100-SXM4-40GB", "--gpu=node2:1=NVIDIA A100-SXM4-40GB"]
_LONGEST_RUN = 900


@dataclass
class Run:
    playbook: str
    # None if it never ended.
    status: int | None
    output: str

    @property
    def ok(self):
        return self.status == 0

    @property
    def complaint(self):
        first = min(
            (at for word in ("[ERROR]", "fatal:") if (at := self.output.find(word)) >= 0), default=-600
        )
        return " ".join(self.output[first:].partition("\nOrigin:")[0].split())[:1000]


class Site:
    def __init__(self, lab, system, folder):
        self.hosts = Hosts(lab)
        self.folder = folder
        self.variables = copy.deepcopy(START)
        # The runs of the present step, and the file that their output goes to.
        self.runs = []
        self.transcript = folder / "start.log"
        self._lab, self._system = lab, system
        self._listed = None

    def _lab_command(self, verb, *options):
        command = ["slurmwright", "lab", verb, f"--name={self._lab}", *options]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def boot(self):
        """Makes the hosts that are missing, and starts those that are stopped."""
        self._listed = Path(
            self._lab_command("up", f"--os={self._system}", *_GPUS).splitlines()[-1]
        ).read_text()

    def inventory(self, variables):
        """The lab's own with these variables, but without a node whose `is_listed` is false."""
        listed = yaml.safe_load(self._listed)
        nodes = {node: dict(variables[node]) for node in NODES}
        nodes = {node: own for node, own in nodes.items() if own.pop("is_listed", True)}
        listed["slurm_compute"]["hosts"] = {node: listed["slurm_compute"]["hosts"][node] for node in nodes}
        return listed | {"all": {"vars": listed["all"]["vars"] | variables["all"], "hosts": nodes}}

    def destroy(self):
        self._lab_command("down")

    def play(self, playbook, *options, meanwhile=lambda process: None, **extra):
        """`meanwhile` is called a few times a second while the run lasts."""
        declared = self.folder / "inventory.yml"
        declared.write_text(yaml.safe_dump(self.inventory(self.variables), sort_keys=False))
        path = "site.yml" if playbook == "site" else Path("playbooks", playbook).with_suffix(".yml")
        command = ["ansible-playbook", "-i", declared, path, "-e", json.dumps(extra)]
        with self.transcript.open("a+") as transcript:
            print("$", *command, *options, file=transcript, flush=True)
            start = transcript.tell()
            process = subprocess.Popen(
                [*command, *options],
                cwd=PROJECT,
                env=os.environ | {"ANSIBLE_FORCE_COLOR": "0", "ANSIBLE_NOCOLOR": "1"},
                stdin=subprocess.DEVNULL,
                stdout=transcript,
                stderr=subprocess.STDOUT,
            )
            deadline = time.monotonic() + _LONGEST_RUN
            try:
                while (status := process.poll()) is None and time.monotonic() < deadline:
                    meanwhile(process)
                    time.sleep(0.2)
            finally:
                process.kill()
                process.wait()
            transcript.seek(start)
            self.runs.append(Run(" ".join([str(playbook), *options]), status, transcript.read()))
        return self.runs[-1]
