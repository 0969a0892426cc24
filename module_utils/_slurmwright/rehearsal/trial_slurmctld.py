"""A trial slurmctld: its copy of the saved state, its files, its start and its end."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterable
from pathlib import Path

from ansible.module_utils._slurmwright import location, ports
from ansible.module_utils._slurmwright.change import journal
from ansible.module_utils._slurmwright.process import acting_as
from ansible.module_utils._slurmwright.rehearsal.sandbox import ADDRESS, CannotRun
from ansible.module_utils._slurmwright.system import Failed, read_text, run

START_SECONDS = 300
# Where no slurmdbd answers, slurmctld takes accounts and QOS from its saved state.
_NO_DATABASE = "198.19.255.254"
# Not what is queued for other daemons.
_STATE_FILES = re.compile(
    r"(job|node|part|resv|assoc_mgr|fed_mgr|trigger)_state|(assoc|qos)_usage|last_tres|last_config_lite|clustername"
)
# Triggers run programs, and 26.05 does not start without their file. So it gets the file's header alone.
_TRIGGER_HEADER_BYTES = 31
# It starts with no mail program, nodes or names, and maybe no saved state or database, and says so.
_USUAL = re.compile(
    r"state file|NOTE: Trying|Could not open|MailProg|not (to be )?stored|to resolve|getaddrinfo"
    r"|persist|PERSIST|Network is unreachable|Error connecting|not responding|[Ss]lurmdbd|DBD_|is down"
)


class Rejected(Exception):
    """slurmctld does not run on these files. The message holds its own words."""


class SavedState:
    """What slurmctld needs of a state folder. A job's script and environment are never copied."""

    def __init__(self, folder: str | None, owner: str | None = None) -> None:
        self.files: dict[str, bytes] = {}
        self.jobs_with_scripts: list[str] = []
        if folder:
            # A shared folder may squash root.
            with acting_as(owner or journal.slurm_user()):
                self._read(Path(folder))

    def _read(self, folder: Path) -> None:
        for name in {path.name.removesuffix(".old") for path in folder.iterdir()}:
            if _STATE_FILES.fullmatch(name):
                try:
                    self.files[name] = (folder / name).read_bytes()
                # slurmctld is just replacing it.
                except FileNotFoundError:
                    self.files[name] = (folder / f"{name}.old").read_bytes()
        if "trigger_state" in self.files:
            self.files["trigger_state"] = self.files["trigger_state"][:_TRIGGER_HEADER_BYTES]
        self.jobs_with_scripts = [path.suffix[1:] for path in folder.glob("hash.?/job.*")]


class Trial:
    """Only for use inside `sandbox.apart`. From its start on, Slurm's commands talk to it."""

    def __init__(self, folder: Path, files: dict[str, str], state: SavedState) -> None:
        self.folder, self.state_folder = folder, folder / "state"
        self._process: subprocess.Popen[bytes] | None = None
        self._bytes_read = 0
        make_folder(folder, "root")
        make_folder(self.state_folder, journal.slurm_user())
        self.files = {name: text.replace("@TRIAL@", str(folder)) for name, text in files.items()}
        # The site's own files, such as topology.conf, are looked for beside slurm.conf.
        for path in journal.CONFIG.glob("*"):
            if path.name not in files and path.name != "slurmdbd.conf":
                (folder / path.name).symlink_to(path)
        cluster = re.findall(r"(?m)^ClusterName=(\S+)", files["slurm.conf"])
        with acting_as(journal.slurm_user()):
            for name, content in state.files.items():
                # As `saved_state.carry` renames the cluster.
                renamed = re.sub(rb"^[^|\n]*", cluster[0].encode(), content) if name == "clustername" else b""
                (self.state_folder / name).write_bytes(renamed or content)

    def give_scripts_to(self, jobs: Iterable[str]) -> None:
        """At its start, slurmctld fails each waiting batch job that has no such folder."""
        with acting_as(journal.slurm_user()):
            for old in self.state_folder.glob("hash.?"):
                old.rename(self.state_folder / f"unused.{time.time_ns()}")
            for job in jobs:
                (self.state_folder / f"hash.{job[-1]}/job.{job}").mkdir(parents=True, exist_ok=True)

    def delete_state(self, name: str) -> None:
        """With its .old copy, which slurmctld would fall back on."""
        with acting_as(journal.slurm_user()):
            for path in self.state_folder.glob(f"{name}*"):
                path.unlink()

    def start(self, *options: str) -> None:
        for name, text in self.files.items():
            (self.folder / name).write_bytes(text.encode())
            (self.folder / name).chmod(0o644)
        os.environ["SLURM_CONF"] = str(self.folder / "slurm.conf")
        self._bytes_read = 0
        program = location.find().program("slurmctld")
        self._process = start_daemon([program, "-D", *options], self.folder / "said")
        deadline = time.monotonic() + START_SECONDS
        while not _answers():
            self.raise_if_dead()
            if time.monotonic() > deadline:
                raise CannotRun(f"the trial slurmctld does not answer after {START_SECONDS} s")
            time.sleep(0.05)

    def raise_if_dead(self) -> None:
        if self._process and (status := self._process.poll()) is not None:
            words = self.complaints() or self._said()
            if status < 0:
                words.append(f"slurmctld crashed with signal {-status}")
            raise Rejected("\n".join(words[-8:]))

    def new_words(self) -> str:
        """The whole lines that slurmctld has logged since the last call."""
        with (self.folder / "said").open("rb") as log:
            log.seek(self._bytes_read)
            lines, end, _ = log.read().rpartition(b"\n")
        self._bytes_read += len(lines + end)
        return lines.decode(errors="replace")

    def complaints(self) -> list[str]:
        lines = self._said()
        return [line for line in lines if "fatal" in line or ("error" in line and not _USUAL.search(line))]

    def has_lost_no_job(self) -> bool:
        return not any("JobId=" in line or "MaxJobCount" in line for line in self.complaints())

    def _said(self) -> list[str]:
        text = (read_text(self.folder / "said") or "").replace(str(self.folder), str(journal.CONFIG))
        return list(dict.fromkeys(text.splitlines()))

    def stop(self, must_save: bool = False) -> None:
        if self._process:
            self._process.terminate() if must_save else self._process.kill()
            self._process.wait(START_SECONDS)
            self._process = None


def _answers() -> bool:
    try:
        return " is UP" in run("scontrol", "ping")
    except Failed as failure:
        # With a wrong AuthInfo, 22.05 runs on, and nobody can ever talk to it.
        if found := re.search(r"Munge encode failed: Failed to access.*", failure.err):
            raise Rejected(found[0]) from None
        return " is UP" in failure.out


def with_and_without_database(files: dict[str, str]) -> list[dict[str, str]]:
    own = {name: text for name, text in files.items() if name != "without_database"}
    return [own, own | {"slurm.conf": files["without_database"]}] if "without_database" in files else [own]


def with_database_at(files: dict[str, str], is_private: bool) -> dict[str, str]:
    address = ADDRESS if is_private else _NO_DATABASE
    return {name: text.replace("@DATABASE@", address) for name, text in files.items()}


def with_nodes_off(text: str) -> str:
    """Slurm has a cloud node that is off back as soon as its job ends. One out of service stays so."""
    text = re.sub(r"(?i) State=(UNKNOWN|IDLE|CLOUD)\b", "", text)
    return re.sub(r"(?m)^(NodeName=(?!.* State=).*)", r"\1 State=CLOUD", text)


def make_folder(path: Path, owner: str) -> None:
    """Only root and the SlurmUser can look into it."""
    path.mkdir(exist_ok=True)
    shutil.chown(path, owner, journal.slurm_user())
    path.chmod(0o750)


def start_daemon(command: list[str], log: Path) -> subprocess.Popen[bytes]:
    with log.open("wb") as said:
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=said, stderr=said, cwd="/")


def wait_for_port(
    process: subprocess.Popen[bytes], port: int, log: Path, seconds: float = START_SECONDS
) -> None:
    deadline = time.monotonic() + seconds
    while port not in ports.listening_ports():
        if process.poll() is not None or time.monotonic() > deadline:
            words = " ".join((read_text(log) or "").splitlines()[-3:])
            raise CannotRun(f"its private {log.stem} did not start: {words}")
        time.sleep(0.05)
