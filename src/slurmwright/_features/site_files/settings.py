"""Files of the site's own that Slurm reads or runs, such as topology.conf, a prolog or job_submit.lua."""

import hashlib
import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from slurmwright._base import passwords, values
from slurmwright._base.faults import Report
from slurmwright._base.inventory import Variables, mapping
from slurmwright._slurm.keys import Settings

FOLDER = "/etc/slurm/"
# In a folder below the inventory's, it keeps Ansible from reading that folder's files as inventories.
NO_INVENTORY = ".no-inventory"

_SETTING = "slurm_files"
_OURS = ("slurm.conf", "gres.conf", "cgroup.conf", "slurmdbd.conf")
_MOST_BYTES = 2**20
_READ_BY_USERS = (
    "cli_filter.lua",
    "oci.conf",
    "plugstack.conf",
    "scrun.lua",
    "topology.conf",
    "topology.yaml",
)
_HANDED_OUT = ("acct_gather.conf", "ext_sensors.conf", "helpers.conf", "job_container.conf", "mpi.conf")
_RUN_BY_USERS = ("PlugStackConfig", "SrunProlog", "SrunEpilog", "TaskProlog", "TaskEpilog")
_RUN_BY_SLURMD = ("Prolog", "Epilog", "HealthCheckProgram", "UnkillableStepProgram")
_RUN_BY_SLURMCTLD = (
    *("PrologSlurmctld", "EpilogSlurmctld", "MailProg", "JobCompLoc", "ResvProlog", "ResvEpilog"),
    *("ResumeProgram", "ResumeFailProgram", "SuspendProgram"),
)


@dataclass(frozen=True)
class SiteFiles:
    """Each one's text, by its path on the hosts."""

    public: dict[str, str]
    # Those that are vaulted, or hold a password.
    private: dict[str, str] = field(repr=False)

    @property
    def paths(self) -> list[str]:
        return [*self.public, *self.private]

    @cached_property
    def digest(self) -> str:
        """Everyone can read it, so it must be of no help in guessing a password."""
        slow = {
            path: hashlib.pbkdf2_hmac("sha256", text.encode(), path.encode(), 200_000).hex()
            for path, text in self.private.items()
        }
        return f"{zlib.crc32(repr(sorted((self.public | slow).items())).encode()):08x}" if self.paths else ""


def read_site_files(
    variables: Variables, decrypt: Callable[[str], str], has_pyxis: bool, report: Report
) -> SiteFiles:
    files: dict[str, str] = {}
    private: dict[str, str] = {}
    given: dict[Any, Any] = variables.of_cluster(_SETTING, mapping, {})
    for name, source in given.items():
        with report.refusing(f"{_SETTING}.{name!s:.80}"):
            if (path := destination(name)) in files | private:
                raise values.BadValue(f"{path} is named twice", "Keep one.")
            local = Path(values.one_line(source)).expanduser()
            if (text := read_text(local)).startswith("$ANSIBLE_VAULT;"):
                private[path] = _plain(decrypt(str(local.absolute())), local)
            else:
                (private if passwords.holds_password(text) else files)[path] = text
    line = "include /etc/slurm/plugstack.conf.d/*.conf"
    if has_pyxis and line not in files.get(f"{FOLDER}plugstack.conf", line).splitlines():
        report.refuse(f"{_SETTING}.plugstack.conf", "it would leave pyxis out", f"Add the line: {line}")
    return SiteFiles(files, private)


def check_privacy(files: SiteFiles, config: Settings, is_configless: bool, report: Report) -> None:
    for_users = {_path_of(config.get(key, "")) for key in _RUN_BY_USERS}
    included = {
        name for text in files.public.values() for name in re.findall(r"(?im)^include\s+([^\s/]+)\s*$", text)
    }
    handed_out = {*_HANDED_OUT, *included, config.get("Prolog"), config.get("Epilog")}
    for path in files.private:
        name = path.removeprefix(FOLDER)
        if path in for_users or name.partition(".d/")[0] in _READ_BY_USERS:
            cause, fix = "users' own commands must read it", "Take the secret out, and do not vault it."
        elif is_configless and name in handed_out:
            cause = "Slurm copies it to each node, where every user can read it"
            fix = "Move the secret to a file of its own, and include or call that by its full path."
        else:
            continue
        report.refuse(f"{_SETTING}.{name}", f"it is vaulted or holds a password, but {cause}", fix)


def is_needed(path: str, config: Settings, is_controller: bool, is_node: bool) -> bool:
    """Of a private file, on such a host."""
    keys = {key for key, value in config.items() if _path_of(value) == path}
    if path.removeprefix(FOLDER).startswith(("job_submit.", "burst_buffer.")) or keys & set(
        _RUN_BY_SLURMCTLD
    ):
        return is_controller
    return is_node if keys & set(_RUN_BY_SLURMD) else is_controller or is_node


def _path_of(value: str) -> str:
    return value if value.startswith("/") else FOLDER + value


def destination(name: Any) -> str:
    typed = values.one_line(name)
    path = values.path(typed if typed.startswith("/") else FOLDER + typed)
    if not re.fullmatch(r"/(etc/slurm|usr/local|opt)(/(?!\.\.?(/|$))[^/]+)+", path):
        fix = "Write a file's name, or a path in /etc/slurm, /usr/local or /opt."
        raise values.BadValue(f"{path} is no place for it", fix)
    if path.removeprefix(FOLDER) in _OURS:
        raise values.BadValue("Slurmwright writes this file", "Put its settings in the inventory.")
    return path


def read_text(source: Path) -> str:
    try:
        if source.exists() and (not source.is_file() or source.stat().st_size > _MOST_BYTES):
            raise values.BadValue(f"{source} is not a plain file of up to 1 MB", "Name a text file.")
        return _plain(source.read_text(encoding="utf-8", errors="surrogateescape"), source)
    except OSError as error:
        fix = "Name a file on the machine that runs Ansible."
        raise values.BadValue(f"{source} cannot be read: {error.strerror}", fix) from None


def _plain(text: str, source: Path) -> str:
    if re.search("[\0\ud800-\udfff]", text):
        raise values.BadValue(f"{source} is not UTF-8 text", "Save it as UTF-8.")
    # With a BOM or Windows line ends, a script's first line names no program.
    return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")) or "\n"
