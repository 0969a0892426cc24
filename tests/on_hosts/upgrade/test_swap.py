"""A controller's swap, with a fault or a death at each step. Slurm and apt are a small model."""

import contextlib
import os
import shutil
import socket

import pytest
from ansible.module_utils._slurmwright.apt import debs
from ansible.module_utils._slurmwright.installation import OPEN_SWAP
from ansible.module_utils._slurmwright.system import Package, Refused
from ansible.module_utils._slurmwright.upgrade import controller, packages, record, silent_ports, swap, units

STATE = "/var/lib/slurm/slurmctld"
BASE = "slurm-wlm-basic-plugins"


class Died(BaseException):
    """As a kill or a power cut: nothing of ours runs after it."""


def daemon(name):
    return {"name": name, "port": 1, "log_file": None}


def plan_of(is_controller=True):
    own = {"state_folder": STATE, "trial_files": {}, "slurmdbd": daemon("slurmdbd"), "ports": []}
    return {
        **{"old_version": "old", "new_version": "new", "installs": [BASE], "removes": [], "held": [BASE]},
        "may_lose_jobs": False,
        "daemons": [daemon("slurmctld" if is_controller else "slurmd")],
        "controller": own | {"test_jobs": True, "drain_reason": "waits"} if is_controller else None,
        "files": [{"path": "/etc/drop-in.conf", "content": "new"}],
    }


class Machine:
    """Each daemon checks, as it starts, that its data is of its own version."""

    def __init__(self, host, patch, running):
        self.host, self.installed, self.database, self.running = host, "old", "old", set(running)
        self.is_held, self.drained, self.new_jobs, self.steps, self._fault = False, {}, [], [], None
        host.write(f"{STATE}/job_state", "old", owner="slurm")
        host.write("/etc/drop-in.conf", "old")
        host.mkdir(record.FETCHED)
        for start in ("systemctl enable", "dpkg --set-selections", "ps"):
            host.programs.script(start)
        fakes = {
            packages: {"installed_packages": lambda: {BASE: Package(self.installed, True)}},
            debs: {"keep_installed": lambda *_: None, "install": self._install},
            units: {"stop": self._stop, "start": self._start},
            controller: {
                "dump": lambda _, path: self._step("dump") or path.write_text(self.database),
                "_prove": lambda *_: self._step("prove"),
                "_working_nodes": lambda: ["n1"],
                "_wait_for_answer": lambda: None,
            },
            controller.database: {
                "login": dict,
                "convert": self._convert,
                "restore": self._restore,
                "watching_slurmctld": contextlib.nullcontext,
            },
            silent_ports: {"kept_silent": lambda _: contextlib.nullcontext()},
            controller.job_hold: {"begin": lambda: self._hold(True), "lift": lambda: self._hold(False)},
            controller.slurm: {"partition_states": dict, "drain": self.drained.update},
            controller.saved_queue: {
                "check_new_slurm_keeps_it": lambda _: self._step("trial") or {},
                "changes_since": lambda *_: self.new_jobs,
            },
        }
        for module, functions in fakes.items():
            for name, function in functions.items():
                patch.setattr(module, name, function)

    def plant(self, *faults):
        """Each is the number of a step from now on, and what it raises."""
        self.steps, self._fault = [], dict(faults)

    def _step(self, name):
        self.steps.append(name)
        if fault := (self._fault or {}).get(len(self.steps)):
            raise fault(f"planted in {name}")

    def _hold(self, is_on):
        self.is_held = is_on

    def _install(self, folder, _):
        assert not self.running - {"mariadb"}, "a daemon would run on files that are swapped"
        self.installed = "half"
        self._step("install")
        self.installed = "new" if folder == record.NEW_PACKAGES else "old"

    def _convert(self):
        assert "slurmdbd" not in self.running
        self.database = "half"
        self._step("convert")
        self.database = "new"

    def _restore(self):
        assert "slurmdbd" not in self.running
        self.database = "half"
        self._step("restore")
        self.database = record.OLD_DATABASE.read_text()

    def _stop(self, unit):
        self._step(f"stop {unit['name']}")
        self.running.discard(unit["name"])

    def _start(self, unit):
        self._step(f"start {unit['name']}")
        self.running.add(unit["name"])
        if unit["name"] == "slurmdbd":
            assert self.database == self.installed
        if unit["name"] == "slurmctld":
            assert self.installed in (self.state, "new")
            self.host.write(f"{STATE}/job_state", self.installed, owner="slurm")

    @property
    def state(self):
        return self.host.read(f"{STATE}/job_state")

    @property
    def versions(self):
        return {self.installed, self.database, self.state, self.host.read("/etc/drop-in.conf")}


@pytest.fixture
def machine(host):
    with pytest.MonkeyPatch.context() as patch:
        yield Machine(host, patch, {"slurmdbd", "slurmctld"})


FORWARD = [
    *("stop slurmdbd", "dump", "convert", "stop slurmctld", "trial", "install"),
    *("start slurmdbd", "start slurmctld", "prove"),
]
EACH_STEP = pytest.mark.parametrize("step", range(1, len(FORWARD) + 1), ids=FORWARD)


def assert_whole(machine, version):
    assert machine.versions == {version}
    assert (machine.running, machine.is_held, OPEN_SWAP.exists()) == ({"slurmdbd", "slurmctld"}, False, False)


def test_the_database_is_converted_while_slurmctld_still_takes_jobs(machine):
    swap.upgrade(plan_of())
    assert machine.steps == FORWARD
    assert_whole(machine, "new")


@EACH_STEP
def test_a_failure_goes_back(machine, step):
    machine.plant((step, Refused))
    with pytest.raises(Refused, match=r"planted in .*\nThis host runs Slurm old"):
        swap.upgrade(plan_of())
    assert_whole(machine, "old")


@EACH_STEP
@pytest.mark.parametrize("second", range(1, 9))
def test_a_death_at_any_step_and_another_on_the_way_back_are_taken_up(machine, step, second):
    machine.plant((step, Died))
    with pytest.raises(Died):
        swap.upgrade(plan_of())
    machine.plant((second, Died))
    try:
        swap.settle(record.load())
    except Died:
        machine.plant()
        swap.settle(record.load())
    assert_whole(machine, "old")


def test_a_job_that_the_new_slurmctld_has_taken_is_not_rolled_back(machine):
    machine.new_jobs = ["12"]
    machine.plant((len(FORWARD), Refused))
    with pytest.raises(Refused, match="Slurm new stays, since job 12 came or ended"):
        swap.upgrade(plan_of())
    assert_whole(machine, "new")
    assert machine.drained == {"n1": "waits"}


def test_a_way_back_that_fails_keeps_the_record(machine):
    machine.plant((FORWARD.index("install") + 1, Refused), (FORWARD.index("install") + 4, Refused))
    with pytest.raises(Refused, match="Going back failed too: planted in install"):
        swap.upgrade(plan_of())
    assert record.load()["to_undo"] == ["database", "ports", "packages"]


@pytest.mark.parametrize("step", [1, 2, 3])
def test_a_node_goes_back_too(machine, step):
    machine.running = {"slurmd"}
    machine.plant((step, Refused))
    with pytest.raises(Refused, match="This host runs Slurm old"):
        swap.upgrade(plan_of(is_controller=False))
    assert (machine.versions, machine.running, OPEN_SWAP.exists()) == ({"old"}, {"slurmd"}, False)


PROCESSES = """
    10 1 ada bash
    11 10 ada srun
    12 11 ada srun
    20 10 ada salloc
    21 20 ada bash
    22 21 ada srun
    30 10 bob salloc
"""


def test_a_waiting_srun_or_salloc_keeps_its_slurm(machine):
    machine.host.programs.script("ps", PROCESSES.strip("\n"))
    machine.running = {"slurmd"}
    with pytest.raises(
        Refused, match=r"new Slurm: srun of ada \(process 22\), salloc of bob \(process 30\)\."
    ):
        swap.upgrade(plan_of(is_controller=False))
    assert (machine.versions, "stop slurmd" in machine.steps) == ({"old"}, False)
    swap.upgrade(plan_of(is_controller=False) | {"may_lose_jobs": True})
    assert machine.installed == "new"


def test_going_back_brings_back_the_scripts_and_drops_the_new_slurms_files(machine):
    host, plan = machine.host, plan_of()["controller"]
    for job in (1, 2):
        host.mkdir(f"{STATE}/hash.{job}", owner="slurm")
        host.write(f"{STATE}/hash.{job}/job.{job}/script", str(job), owner="slurm")
    before = host.files(STATE)
    record.KEPT.mkdir(parents=True)
    for is_stopped in (False, True):
        controller.saved_queue.keep_copy(plan, is_stopped)
    shutil.rmtree(f"{STATE}/hash.2/job.2")
    host.write(f"{STATE}/job_state.old", "new", owner="slurm")
    controller.saved_queue.put_back(plan)
    assert host.files(STATE) == before


def test_a_silent_port_answers_those_who_are_connected_and_makes_the_others_wait(monkeypatch):
    monkeypatch.setattr(silent_ports, "run", lambda *_: str(os.getpid()))
    monkeypatch.setattr(silent_ports, "_GRACE_SECONDS", 0)
    server = socket.create_server(("127.0.0.1", 0))
    address = server.getsockname()
    with socket.create_connection(address) as early, silent_ports.kept_silent([address[1]]):
        early.sendall(b"x")
        with server, server.accept()[0] as accepted:
            assert accepted.recv(1) == b"x"
        with pytest.raises(TimeoutError):
            socket.create_connection(address, timeout=0.2)
    socket.create_server(address).close()


@pytest.mark.parametrize(("version", "seconds"), [("24.11.5", 30), ("25.05.0", 10)])
def test_how_long_a_command_waits(version, seconds):
    assert (
        silent_ports.patience({"SLURM_VERSION": version, "MessageTimeout": "10", "TCPTimeout": "2"})
        == seconds
    )


def test_a_damaged_record_is_not_taken_for_none(host):
    host.write(OPEN_SWAP, "{")
    with pytest.raises(Refused, match="is damaged"):
        record.load()


def test_a_stopped_daemon_cannot_start_until_it_is_its_turn(host, monkeypatch):
    host.programs.script("systemctl")
    monkeypatch.setattr(units.Daemon, "wait", lambda _: None)
    block = "/etc/systemd/system/slurmdbd.service.d/upgrade-by-slurmwright.conf"
    units.stop(daemon("slurmdbd"))
    assert f"ConditionPathExists=!{OPEN_SWAP}" in host.read(block)
    units.start(daemon("slurmdbd"))
    assert host.read(block) is None
    assert [line.split()[1] for line in host.programs.ran()] == [
        "daemon-reload",
        "stop",
        "daemon-reload",
        "start",
    ]
