"""A pretend slurmctld behind the pretend host, with as much of scontrol and srun as the test jobs use."""

import json
from dataclasses import dataclass

from hostkit import Answer, fails

OPEN = "AllowAccounts=ALL AllowQos=ALL AllocNodes=ALL QoS=N/A MaxNodes=UNLIMITED MinNodes=0 State=UP"


def refused(why):
    return fails(f"srun: error: Unable to allocate resources: {why}\n")


@dataclass
class Node:
    state: str = "IDLE"
    reason: str = ""
    by: str = "root"
    gres: str = "(null)"
    partitions: str = "main"
    room: str = "CPUAlloc=0 CPUEfctv=4 RealMemory=1000 AllocMem=0"
    started: str = "2027-01-15T07:44:00"

    def listing(self, name):
        return (
            f"NodeName={name} {self.room}\n   Gres={self.gres}\n   NodeAddr={name}.example\n"
            f"   State={self.state}\n   Partitions={self.partitions}\n   SlurmdStartTime={self.started}\n"
            + (f"   Reason={self.reason} [{self.by}@2027-01-15T07:50:00]\n" if self.reason else "")
        )


class Cluster:
    def __init__(self, host):
        self.nodes = {"n1": Node(), "n2": Node()}
        self.partitions = {"main": OPEN}
        self.settings = {"PreemptMode": "OFF", "SlurmdPort": "6818", "JobSubmitPlugins": "(null)"}
        self.settings["SelectTypeParameters"] = "CR_CORE_MEMORY"
        # For a node, what each job that includes it gives instead of running. The last repeats.
        self.trouble = {}
        # For a node, why its slurmd's port is closed.
        self.closed = {}
        self.knocks = []
        self.jobs = []
        script = host.programs.script
        script("scontrol --all show nodes", self._show_nodes)
        script("scontrol --all --oneliner show partitions", self._show_partitions)
        script("scontrol show config", lambda _: "".join(f"{k}  = {v}\n" for k, v in self.settings.items()))
        script("scontrol --version", "slurm-wlm 24.11.5")
        script("scontrol update", self._update)
        script("setpriv", self._srun)
        script("systemctl show", "ActiveState=active\n")
        script("journalctl", "slurmctld: error: one\n")
        for start in ("scontrol create", "scontrol delete", "scancel", "squeue"):
            script(start)

    def knock(self, targets):
        self.knocks += targets.items()
        return {name: why for name, why in self.closed.items() if name in targets}

    def _show_nodes(self, call):
        return "".join(self.nodes[name].listing(name) for name in call.words[4:] or self.nodes)

    def _show_partitions(self, _):
        return "".join(f"PartitionName={name} {shown}\n" for name, shown in self.partitions.items())

    def _update(self, call):
        given = dict(word.split("=", 1) for word in call.words[2:])
        for node in map(self.nodes.get, given["NodeName"].split(",")):
            lifted = {"UNDRAIN": {"DRAIN"}, "RESUME": {"DRAIN", "DOWN"}, "DRAIN": {"DRAIN"}}[given["State"]]
            flags = [flag for flag in node.state.split("+") if flag not in lifted] or ["IDLE"]
            node.state = "+".join([*flags, "DRAIN"] if given["State"] == "DRAIN" else flags)
            node.reason, node.by = given.get("Reason", ""), "root"

    def _srun(self, call):
        job = dict(word[2:].split("=", 1) for word in call.words if "=" in word)
        self.jobs.append(job)
        names = job["nodelist"].split(",")
        for name in names:
            if answers := self.trouble.get(name):
                answer = answers.pop(0) if len(answers) > 1 else answers[0]
                if answer := answer if not callable(answer) else answer(job):
                    return answer
            if "DRAIN" in self.nodes[name].state:
                return refused("Required node not available (down, drained or reserved)")
        if "gres" not in job:
            return Answer("\n".join(names))
        count = int(job["gres"].removeprefix("gpu:"))
        results = [{"count": 1, "uuid": str(number)} for number in range(count)]
        report = {"given": count, "forbidden": [], "results": results}
        return Answer("\n".join(json.dumps({"node": name, **report}) for name in names))
