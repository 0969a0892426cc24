"""A small pretend Slurm behind the programs of hostkit.py. Ask for the fixture `slurm`.

`slurm.live` is the cluster's slurmctld. A rehearsal starts others, which load a saved state and schedule.
A node takes one job at a time. These tests are of our logic: the scenarios try the real slurmctld.
"""

import copy
import datetime
import functools
import json
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from ansible.module_utils._slurmwright import jobs
from ansible.module_utils._slurmwright.accounting import sync_associations, write_associations
from ansible.module_utils._slurmwright.accounting.entities import Holdings, name_of, of_kind, user_of
from ansible.module_utils._slurmwright.accounting.sacctmgr import Unavailable
from ansible.module_utils._slurmwright.rehearsal import approval, sandbox
from ansible.module_utils._slurmwright.rehearsal.run_rehearsal import Verdict

from hostkit import fails
from slurmwright._base import hostlist

STATE_FOLDER = "/var/spool/slurmctld"
BOOTED = "2027-01-15T07:44:00"
_CONF = """ClusterName=hpc
StateSaveLocation={folder}
MinJobAge=300
NodeName=n1 RealMemory=8000 Features=fast
NodeName=n2 RealMemory=4000
PartitionName=main MaxTime=14400
PartitionName=small MaxTime=60
"""
_SAVED = {"job_state": "jobs", "node_state": "nodes", "part_state": "partitions", "resv_state": "reserved"}


def conf(*edits, folder="@TRIAL@/state"):
    """A slurm.conf. An edit is a line to add, or a pair of a text and what replaces it."""
    text = _CONF.format(folder=folder)
    for edit in edits:
        text = f"{text}{edit}\n" if isinstance(edit, str) else text.replace(*edit)
    return text


def job(number, state="PENDING", **fields):
    usual = {
        "Name": "train",
        "UserName": "ada",
        "Partition": "main",
        "TimeLimit": "30:00",
        "MinMemory": "1G",
        "Reason": "None",
    }
    usual |= {
        "RestartCnt": "0",
        "NodeList": "n1" if state == "RUNNING" else "",
        "EndTime": "",
        "State": state,
    }
    ids = dict.fromkeys(("JobID", "JobArrayID", "ArrayJobID"), str(number))
    return jobs.Job(dict.fromkeys(jobs.ALL_FIELDS, "") | ids | usual | fields)


def queue(*listed):
    return {each.id: each for each in listed}


def reservation(starts_in=0, Duration="01:00:00", **fields):
    """As scontrol shows it. `starts_in` is in minutes."""
    start = datetime.datetime.now() + datetime.timedelta(minutes=starts_in)
    shown = {"StartTime": start.isoformat(timespec="seconds"), "EndTime": "2999-01-01T00:00:00"}
    shown |= {"Duration": Duration, "Nodes": "n[1-2]", "Users": "root", "Flags": ""}
    return shown | {"State": "INACTIVE" if starts_in else "ACTIVE"} | fields


def _pairs(words):
    return dict(word.split("=", 1) for word in words)


def _tasks_of(fields):
    """`tasks` holds those that the record of an array stands for."""
    if "[" not in fields["JobArrayID"]:
        return [fields]
    name = fields["JobArrayID"].partition("_")[0]
    return [fields | {"JobArrayID": f"{name}_{index}"} for index in fields.get("tasks", [1])]


class Controller:
    """Jobs are dictionaries of squeue's fields. A node has State, Reason, Features and SlurmdStartTime."""

    def __init__(self, text):
        self.is_up = self.saves_when_asked = True
        self.passes, self.started, self.cancelled = 0, [], []
        self.jobs, self.reserved, self.nodes, self.partitions, self.settings = {}, {}, {}, {}, {}
        for line in map(_pairs, map(str.split, text.splitlines())):
            if name := line.pop("NodeName", None):
                self.nodes[name] = {"State": "IDLE", "Features": "", "SlurmdStartTime": BOOTED} | line
            elif name := line.pop("PartitionName", None):
                self.partitions[name] = {"State": "UP"} | line
            else:
                self.settings = line | self.settings

    def take(self, *listed):
        self.jobs |= {each.id: dict(each.fields) for each in listed}

    def save(self):
        folder = Path(self.settings["StateSaveLocation"])
        for name, part in _SAVED.items():
            (folder / name).write_text(json.dumps(getattr(self, part)))

    def load(self, keeps_partitions):
        """Returns its complaints."""
        folder = Path(self.settings["StateSaveLocation"])
        saved = {
            part: json.loads(path.read_text()) for n, part in _SAVED.items() if (path := folder / n).exists()
        }
        for name in self.nodes.keys() & saved.get("nodes", {}).keys():
            self.nodes[name] |= {k: v for k, v in saved["nodes"][name].items() if k in ("State", "Reason")}
        self.partitions |= saved.get("partitions", {}) if keeps_partitions else {}
        if keeps_partitions and any(each.get("is_stale") for each in self.partitions.values()):
            self.is_up = False
            return ["fatal: Invalid node names in partition main"]
        self.reserved = {n: r for n, r in saved.get("reserved", {}).items() if self._has_nodes(r["Nodes"])}
        said = []
        for number, fields in saved.get("jobs", {}).items():
            if len(self.jobs) >= int(self.settings.get("MaxJobCount", 10_000)):
                return [*said, "error: MaxJobCount limit reached"]
            self.jobs[number] = fields
            if fields["Partition"] not in self.partitions or not self._has_nodes(fields["NodeList"]):
                said.append(f"error: Killing JobId={number}")
                fields["State"] = "NODE_FAIL"
            owner = fields["ArrayJobID"]
            if fields["State"] == "PENDING" and not (folder / f"hash.{owner[-1]}/job.{owner}").is_dir():
                fields |= {"State": "FAILED", "EndTime": jobs.now()}
        return said

    def _has_nodes(self, text):
        return text in ("", "ALL") or set(hostlist.expand(text)) <= self.nodes.keys()

    def answer(self, call):
        program, *words = call.words
        if words[:2] == ["show", "hostnames"]:
            return "\n".join(hostlist.expand(words[2]))
        if words == ["ping"]:
            return f"Slurmctld(primary) at head is {'UP' if self.is_up else 'DOWN'}\n"
        if not self.is_up:
            return fails("Unable to contact slurm controller")
        if not words and program == "scontrol":
            for line in call.stdin.splitlines():
                self.scontrol(*line.split())
            return ""
        return getattr(self, program)(*words)

    def squeue(self, hidden_too, no_header, *options):
        assert (hidden_too, no_header) == ("--all", "--noheader")
        given = _pairs(option for option in options if option != "--array")
        states = given.get("--states", "pending,running").upper().split(",")
        assert set(states) <= {"ALL", "PENDING", "RUNNING", "SUSPENDED", "CONFIGURING"}
        listed = [each for each in self.jobs.values() if states == ["ALL"] or each["State"] in states]
        if "--array" in options:
            listed = [task for each in listed for task in _tasks_of(each)]
        else:
            listed = [each for each in listed if not each.get("is_folded")]
        if layout := given.get("--Format"):
            columns = [column.split(":") for column in layout.split(",")]
            rows = ["".join((each[name] or "(null)") + end for name, end in columns) for each in listed]
        else:
            layouts = {"%v": "{Reservation}", "%i|%u|%T|%N|%L": "{JobID}|{UserName}|{State}|{NodeList}|1:00"}
            rows = [layouts[given["--format"]].format_map(each) for each in listed]
        return "".join(f"{row}\n" for row in rows)

    def sinfo(self, *options):
        nodes = [f"{name} {node.get('Features') or '(null)'}" for name, node in self.nodes.items()]
        partitions = [f"{name} {each['State'].lower()}" for name, each in self.partitions.items()]
        listings = {
            "--all -h -o%N %f": nodes,
            "--all --noheader --format=%R %a": partitions,
            "--summarize": [],
        }
        return "\n".join(listings[" ".join(options)])

    def scancel(self, quiet, *numbers):
        assert quiet == "--quiet"
        self.cancelled += numbers
        for each in self.jobs.values():
            if each["JobArrayID"].replace("%2", "") in numbers:
                each["State"] = "CANCELLED"

    def scontrol(self, *words):
        match words:
            case ["--all", "show", "nodes"] | ["--all", "--details", "show", "nodes"]:
                return "".join(_show("NodeName", name, node) for name, node in self.nodes.items())
            case ["show", "reservations"]:
                return "".join(_show("ReservationName", name, each) for name, each in self.reserved.items())
            case ["show", "config"]:
                return "".join(f"{key:24}= {value} sec\n" for key, value in self.settings.items())
            case ["release", number]:
                self.jobs[number]["PriorityLong"] = "1"
                return ""
            case ["requeue", number] if number not in self.jobs:
                if self.saves_when_asked:
                    self.save()
                return fails(f"Invalid job id specified for job {number}")
            case ["reconfigure"]:
                return ""
            case ["create", "reservation", *settings] | ["create", *settings]:
                given = _pairs(settings)
                name = given.pop("ReservationName")
                if name in self.reserved or not self._has_nodes(given.get("Nodes", "n1")):
                    return fails("Invalid reservation")
                del given["StartTime"]
                self.reserved[name] = reservation() | given
                return ""
            case ["delete", target]:
                return (
                    "" if self.reserved.pop(_pairs([target])["ReservationName"], None) else fails("Invalid")
                )
            case ["update", target, *settings]:
                return self._update(*target.split("="), _pairs(settings))
        raise AssertionError(f"scontrol has no such command: {words}")

    def _update(self, kind, name, given):
        if kind == "PartitionName":
            assert given["State"].upper() in ("UP", "DOWN", "DRAIN", "INACTIVE")
            self.partitions[name]["State"] = given["State"].upper()
        elif kind == "NodeName" and name == "ALL":
            self.settings["Comment"] = given["Comment"]
        elif kind == "NodeName":
            assert given["AvailableFeatures"] == given["ActiveFeatures"] != "(null)"
            self.nodes[name]["Features"] = given["ActiveFeatures"]
        elif kind == "ReservationName":
            self.reserved[name] |= {"State": "ACTIVE"} if given.pop("StartTime", "") == "now" else {}
            self.reserved[name] |= {key: value for key, value in given.items() if key != "Flags+"}
        elif "Priority" in given and self.jobs[name]["PriorityLong"] == "0":
            return fails("Job is in held state")
        elif self._has_nodes(given.setdefault("ExcNodeList", self.jobs[name]["ExcNodes"])):
            self.jobs[name] |= given | {"ExcNodes": given["ExcNodeList"]}
        return ""

    def sdiag(self):
        """The backfill scheduler goes over the queue between two of these."""
        assert "sched_interval=1," in self.settings["SchedulerParameters"]
        waiting = [each for each in self.jobs.values() if each["State"] == "PENDING"]
        for each in sorted(waiting, key=lambda each: -int(each.get("Priority", 1))):
            reason = self._why_not(each)
            nodes = [name for name in self.nodes if self._fits(each, name)]
            busy = {other["NodeList"] for other in self.jobs.values() if jobs.Job(other).is_running}
            free = [name for name in nodes if name not in busy and not self._is_reserved(each, name)]
            if reason or not free:
                each["Reason"] = reason or ("Priority" if nodes else "BadConstraints")
            else:
                self._start(each, free[0])
        self.passes += 1
        return f"Main schedule statistics\n\tTotal cycles: 0\nBackfilling\n\tTotal cycles: {self.passes}\n"

    def _start(self, fields, node):
        self.started.append(name := fields["JobID"])
        if "[" in fields["JobArrayID"]:
            fields = fields | {"JobID": str(9000 + len(self.started)), "JobArrayID": f"{name}_1"}
            self.jobs[fields["JobID"]] = fields
        if fields["JobArrayID"] != fields["JobID"]:
            name = f"{fields['JobArrayID']}({fields['JobID']})"
        fields |= {"State": "FAILED" if fields.get("BatchFlag") == "0" else "CONFIGURING", "NodeList": node}
        fields["TimeLimit"] = self.settings.get("MaxWall", fields["TimeLimit"])
        with self.log.open("a") as log:
            log.write(f"sched/backfill: _start_job: Started JobId={name} in main on {node}\n")

    def _why_not(self, fields):
        partition, own = self.partitions[fields["Partition"]], self.reserved.get(fields["Reservation"])
        reasons = {
            "JobHeldUser": fields["PriorityLong"] == "0",
            "Dependency": fields.get("Dependency"),
            "BeginTime": fields.get("StartTime", "now") != "now",
            "PartitionDown": partition["State"] in ("DOWN", "INACTIVE"),
            "PartitionTimeLimit": jobs.minutes(fields["TimeLimit"]) > int(partition["MaxTime"]),
            "Reservation": fields["Reservation"] and (not own or own["State"] != "ACTIVE"),
        }
        return next((reason for reason, holds in reasons.items() if holds), None)

    def _fits(self, fields, name):
        node, own = self.nodes[name], self.reserved.get(fields["Reservation"], {"Nodes": name})
        return (
            node["State"] == "CLOUD"
            and fields["Feature"] in ("", node["Features"])
            and jobs.Job(fields).size[1] <= int(node["RealMemory"])
            and jobs.Job(fields).size[1] >= int(self.settings.get("MinMemory", 0))
            and name in hostlist.expand(own["Nodes"])
            and name not in (hostlist.expand(fields["ExcNodes"]) if fields["ExcNodes"] else ())
        )

    def _is_reserved(self, fields, node):
        """As if each reservation were about to begin."""
        lists = [each["Nodes"] for each in self.reserved.values() if not fields["Reservation"]]
        return any(text == "ALL" or node in hostlist.expand(text) for text in lists)


def _show(kind, name, fields):
    words = [f"{key}={value or '(null)'}" for key, value in fields.items() if key != "Reason"]
    reason = f"   Reason={fields['Reason']}\n" if fields.get("Reason") else ""
    return f"{kind}={name} {' '.join(words)}\n{reason}\n"


class _Daemon:
    """The process of a trial slurmctld. It dies of the key Bad."""

    def __init__(self, command, stdin, stdout, stderr, cwd):
        assert (stdin, stderr, cwd) == (subprocess.DEVNULL, stdout, "/")
        self.options, self.text = command[1:], Path(os.environ["SLURM_CONF"]).read_text()
        self.controller = Controller(self.text)
        self.controller.log = Path(stdout.name)
        self.controller.is_up = "Bad" not in self.controller.settings
        said = self.controller.load("-R" in command) if self.controller.is_up else ["fatal: Unknown key Bad"]
        self.loaded = copy.deepcopy(self.controller.jobs)
        stdout.write("".join(f"{line}\n" for line in said).encode())

    def poll(self):
        return None if self.controller.is_up else 1

    def terminate(self):
        self.controller.save()
        self.kill()

    def kill(self):
        self.controller.is_up = False

    def wait(self, timeout):
        assert timeout


class Slurm:
    def __init__(self, host, patch):
        self._host, self.trials = host, []
        self.live = Controller(conf(folder=STATE_FOLDER))
        host.write("/etc/slurm/slurm.conf", conf(folder=STATE_FOLDER))
        host.mkdir(STATE_FOLDER, owner="slurm")
        host.mkdir("/var/tmp")
        for program in ("scontrol", "squeue", "sinfo", "scancel", "sdiag"):
            host.programs.script(program, self.answer)
        for start in ("test", "setpriv"):
            host.programs.script(start, _test)
        others = subprocess.Popen
        patch.setattr(
            subprocess,
            "Popen",
            lambda words, **given: (self._start if words[0] == "/usr/sbin/slurmctld" else others)(
                words, **given
            ),
        )
        patch.setattr(sandbox, "apart", self._apart)
        # So that it is as before when the test ends.
        patch.setenv("SLURM_CONF", "")

    def submit(self, *listed):
        """To the live slurmctld, which saves them."""
        self.live.take(*listed)
        for each in listed:
            self._host.mkdir(f"{STATE_FOLDER}/hash.{each.id[-1]}/job.{each.id}", owner="slurm")
        self.live.save()

    def answer(self, call):
        return (self.trials[-1].controller if call.env.get("SLURM_CONF") else self.live).answer(call)

    def _start(self, command, **options):
        assert all(trial.poll() for trial in self.trials), "The port is in use."
        self.trials.append(_Daemon(command, **options))
        return self.trials[-1]

    def _apart(self, folder, work):
        assert folder.is_dir()
        try:
            return work()
        finally:
            os.environ["SLURM_CONF"] = ""
            for trial in self.trials:
                trial.kill()


def _test(call):
    *_, test, first, one, either, second, other = call.words
    assert (test, first, either, second) == ("test", "-e", "-o", "-e")
    return "" if Path(one).exists() or Path(other).exists() else fails()


class Database:
    """Stands in for read_associations.py and write_associations.py, which have tests of their own."""

    def __init__(self, host, patch):
        self.held, self.writes = copy.deepcopy(sync_associations.NEW_DATABASE), []
        self.is_up = self.takes_changes = True
        patch.setattr(sync_associations, "read_holdings", self._read)
        for verb in ("add", "alter", "remove"):
            patch.setattr(write_associations, verb, functools.partial(self._write, verb))
        host.programs.script("sacctmgr --noheader --parsable2 show tres format=Type,Name", "cpu|\ngres|GPU\n")
        host.programs.script("sacctmgr --immediate add cluster hpc", self._add_cluster)

    def _add_cluster(self, call):
        assert "AccountingStoragePort=6819" in Path(call.env["SLURM_CONF"]).read_text()
        self.held = copy.deepcopy(sync_associations.NEW_DATABASE)

    def _read(self, sacctmgr):
        assert sacctmgr.cluster == "hpc"
        if not self.is_up:
            raise Unavailable("Connection refused")
        return copy.deepcopy(self.held)

    def _write(self, verb, sacctmgr, changes, held=None):
        assert verb == "add" or held == self._read(sacctmgr)
        self.writes.append(verb)
        entities, defaults = self.held
        if not self.takes_changes:
            sacctmgr.complaints.append(f"{verb} failed")
        elif verb == "add":
            entities |= changes.added
            for entity in of_kind("user", changes.added):
                defaults.setdefault(user_of(entity), name_of(entity))
        elif verb == "alter":
            defaults |= changes.default_accounts
            for entity, limits in changes.altered.items():
                entities[entity] = {key: value for key, value in (entities[entity] | limits).items() if value}
        else:
            self.held = Holdings(
                {e: kept for e, kept in entities.items() if e not in changes.removed}, defaults
            )


def accounts_for(qos=None, named_qos=(), groups=(), default_accounts=None, **options):
    """What plan_associations makes. `members` has the users of each account."""
    accounts = [
        {"name": name, "limits": {"Parent": "root"}, "groups": list(groups), "users": {u: {} for u in users}}
        | {"each_user": {}, "temporary": {}}
        for name, users in options.pop("members", {}).items()
    ]
    wanted = {"qos": qos or {}, "accounts": accounts, "default_accounts": default_accounts or {}}
    wanted |= {"people": {"ada": []}, "local_groups": [], "named_qos": list(named_qos)}
    wanted |= {"locked_out": options.pop("locked_out", []), "denies_on_limit": options.pop("denies", False)}
    wanted |= {
        "cluster_limits": {},
        "rights": options.pop("rights", []),
        "enrolment": options.pop("enrolment", ""),
    }
    wanted["catch_all"] = options.pop("catch_all", None)
    usual = {"cluster": "hpc", "port": "6819", "prune": False, "starts_enforcing": False, "is_joining": False}
    usual["ends_jobs_at_limits"] = False
    return usual | {"wanted": wanted, "state_folder": STATE_FOLDER} | options


class Rehearsals:
    """Stands in for the rehearsal itself, and passes the live queue unless `outcomes` has something else.

    An outcome is a list of harms, an exception, or a function that gives either, or a whole Verdict.
    """

    class Call(NamedTuple):
        plan: dict
        live: dict | None
        proven: set
        must_start: bool

    def __init__(self, patch):
        self.calls, self.outcomes = [], []
        patch.setattr(approval, "rehearse", self._rehearse)

    def _rehearse(self, plan, live, proven, must_start):
        self.calls.append(self.Call(plan, live, set(proven), must_start))
        outcome = self.outcomes.pop(0) if self.outcomes else []
        outcome = outcome() if callable(outcome) else outcome
        if isinstance(outcome, Exception):
            raise outcome
        return outcome if isinstance(outcome, Verdict) else Verdict(outcome or [], [], live or {})


class Systemd:
    """A unit is enabled, and has been active since it was first asked for."""

    def __init__(self, host):
        self._host, self.units, self.steps = host, {}, []
        host.programs.script("systemctl", self._answer)
        host.programs.script("journalctl", "error: its last words\n")

    def unit(self, name):
        usual = {"LoadState": "loaded", "ActiveState": "active", "SubState": "running"}
        usual |= {"UnitFileState": "enabled", "NeedDaemonReload": "no"}
        return self.units.setdefault(name, usual | {"InactiveExitTimestampMonotonic": self._now()})

    def _now(self):
        return int(self._host.clock.monotonic() * 1e6)

    def _answer(self, call):
        verb, name = call.words[1], call.words[-1]
        if verb == "show":
            asked = " ".join(call.words)
            return "".join(f"{key}={value}\n" for key, value in self.unit(name).items() if key in asked)
        self.steps.append(" ".join(call.words[1:]))
        if verb in ("restart", "start"):
            self.unit(name).update(ActiveState="active", InactiveExitTimestampMonotonic=self._now())
        elif verb == "stop":
            self.unit(name)["ActiveState"] = "inactive"
        return ""


def listen_on(host, *ports):
    rows = "".join(f"0: 00000000:{port:04X} 00000000:0000 0A\n" for port in ports)
    host.write("/proc/net/tcp", rows)


def plan_for(*edits, **parts):
    """What plan_rehearsal makes for these edits of slurm.conf."""
    return {
        "old": [{"slurm.conf": conf(), "gres.conf": ""}],
        "new": {"slurm.conf": conf(*edits), "gres.conf": ""},
        "reloads": True,
        "new_programs": None,
        "announcement": "new files",
        "state_folder": STATE_FOLDER,
        "associations": None,
        "reservations": None,
        "groups": {"old": {}, "new": {}},
        "jobs_on_nodes": {},
        "leaving_nodes": [],
        "cancels_waiting_jobs": False,
        "may_lose_jobs": False,
        "safe_way": "Wait.",
    } | parts
