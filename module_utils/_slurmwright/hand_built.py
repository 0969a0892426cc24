"""Looks at a host whose Slurm we have not configured yet, for what a take-over would stumble on."""

from __future__ import annotations

import hashlib
import re
import stat
from collections.abc import Container, Iterator
from pathlib import Path

from ansible.module_utils._slurmwright import location
from ansible.module_utils._slurmwright.change.journal import (
    CONFIG,
    CONFIG_FILES,
    config_in,
    includes_of,
    real_path,
)
from ansible.module_utils._slurmwright.daemon import LOST_SLURMD
from ansible.module_utils._slurmwright.files import without_passwords
from ansible.module_utils._slurmwright.system import read_text, run, says_yes
from ansible.module_utils._slurmwright.typed_dicts.probe import HandBuilt, PresentFile

_DAEMONS = ("slurmctld", "slurmd", "slurmdbd")
_TAKE_OVER_DROP_IN = Path("/etc/systemd/system/slurmd.service.d/slurmwright-keeps-jobs.conf")
_MYSQL = ("mysql-server", "mysql-server-8.0", "mysql-community-server", "percona-server-server")
# The options that our own take the place of.
_USUAL_OPTIONS = re.compile(r"-[Dsv]+|--systemd|(-N|-f|--conf-server)[= ]?\S+")


def probe(packages: Container[str], site_files: list[str]) -> HandBuilt:
    obstacles = [*_of_munged(), *_of_link(), *(found for name in _DAEMONS for found in _of_daemon(name))]
    present = {path: _describe(real_path(path)) for path in site_files}
    config = {name: without_passwords(text) for name, text in config_in(CONFIG).items()}
    if database := read_text(CONFIG / "slurmdbd.conf"):
        config["slurmdbd.conf"] = re.sub(r"(?im)#.*|^.*pass.*", "", database)
    return {
        "config": config,
        "includes": includes_of(*(text for name, text in config.items() if name in CONFIG_FILES)),
        "obstacles": obstacles,
        "files": {path: found for path, found in present.items() if found},
        "has_mysql": any(name in packages for name in _MYSQL),
    }


def _describe(path: Path) -> PresentFile | None:
    if not path.is_file():
        return None
    # As slurm_files writes it.
    text = re.sub(r"\r\n?", "\n", (read_text(path) or "").removeprefix("\ufeff")) or "\n"
    is_public = bool(path.stat().st_mode & stat.S_IROTH)
    # A checksum of a private file would help to guess its secret.
    return {"sha256": hashlib.sha256(text.encode()).hexdigest() if is_public else None}


def _words_of(unit: str, part: str) -> list[str]:
    """The command line or the environment of its process. Empty if it does not run."""
    process = run("systemctl", "show", "--value", "--property=MainPID", unit).strip()
    return list(filter(None, (read_text(f"/proc/{process}/{part}") or "").split("\0")))


def _of_munged() -> Iterator[list[str]]:
    fix = "Install the system's munge, give it the same key, and start it in that one's place."
    command = " ".join(_words_of("munge", "cmdline"))
    if re.search(r"--key-file[= ](?!/etc/munge/munge\.key\b)", command):
        yield ["munged has its key elsewhere than in /etc/munge/munge.key", "Move it, and restart munged."]
    elif command.startswith(("/usr/local/", "/opt/")):
        yield [f"munged is {command.split()[0]}, which is not the system's", fix]


def _of_link() -> Iterator[list[str]]:
    usual, own = Path(location.PACKAGED.config), Path(location.find().config)
    if usual.exists() and not (own.exists() and usual.samefile(own)) and any(usual.iterdir()):
        cause = f"this Slurm reads {own}, and {usual} is to become a link to that, but holds files"
        yield [cause, f"Move those that are in use to {own}, and the rest away."]


def _has_take_over_lost_slurmd() -> bool:
    """A run that is killed after its reconfigure can leave one. The next start of slurmd ends it."""
    return _TAKE_OVER_DROP_IN.exists() and says_yes("pgrep", *LOST_SLURMD)


def _of_daemon(name: str) -> Iterator[list[str]]:
    words = _words_of(name, "cmdline")
    if not words:
        if says_yes("pgrep", "--exact", name) and not (name == "slurmd" and _has_take_over_lost_slurmd()):
            program = location.find().program(name)
            fix = f"Stop it, which leaves jobs running, and start it from a unit of that name: {program} -D."
            yield [f"{name} runs, but not as {name}.service", fix]
        return
    environment = "\n".join(_words_of(name, "environ"))
    named = re.findall(r" -f ?(\S+)", " ".join(words)) or re.findall(r"(?m)^SLURM_CONF=(.+)", environment)
    if named and Path(named[0]).resolve() != (CONFIG.resolve() / Path(named[0]).name):
        cause = f"{name} reads {named[0]}, and Slurm's commands look in {CONFIG}"
        yield [cause, f"Make {CONFIG} a link to {Path(named[0]).parent}, which must hold slurm.conf itself."]
    options, variable = " ".join(words[1:]), f"{name.upper()}_OPTIONS"
    kept = "".join(re.findall(rf"(?m)^{variable}=(.*)", environment))
    if re.search(r"(^| )-[ZF]", options):
        fix = "Drain the node, let its jobs end, remove it with scontrol delete, and take that option out."
        yield ["slurmd registers as a dynamic node, and the inventory's nodes are fixed", fix]
    elif lost := _USUAL_OPTIONS.sub("", options.replace(kept, "")).strip():
        fix = f"Move it to {variable} in the unit's environment, or take it out, and restart {name}."
        yield [f"{name}.service passes {lost}, which the take-over would drop", fix]
