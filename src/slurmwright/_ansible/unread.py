"""Refuses files that hold our variables where Ansible does not read them. The defaults would replace them."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader

from slurmwright._base.faults import Report, closest, did_you_mean
from slurmwright._run.variables import concerns_us

_FOLDERS = {"group_vars": "group", "host_vars": "host"}
# Put aside on purpose, or by an editor.
_ASIDE = re.compile(
    r"(?i)[.#].*|.*(~|\.(bak|backup|old|orig|rej|save|swp|off|disabled|example|sample|md|rst))|readme.*"
)
_OURS = re.compile(rb"""(?mi)(^|[{,])(\xef\xbb\xbf)?[ \t"']*(?P<name>slurm_\w+)["']?[ \t]*[:=]""")
_ON_TOP = re.compile(rb"""(?m)^(?:\xef\xbb\xbf)?["']?(slurm_\w+)["']?[ \t]*:""")
_MOST_BYTES = 2**20


def check_unread(
    beside_inventory: Collection[Path],
    beside_playbooks: Collection[Path],
    names: dict[str, Collection[str]],
    loader: DataLoader,
    report: Report,
) -> None:
    """`names` holds the inventory's groups and hosts, by the folder for their variables."""
    for place in beside_inventory:
        for folder in _folders_in(place):
            if folder.name not in _FOLDERS:
                for path in _with_our_variables(folder, loader):
                    fix = f"Rename {folder.name} to {closest(folder.name, tuple(_FOLDERS))}."
                    report.refuse(str(path), "Ansible does not read this folder", fix)
            else:
                _check_folder(folder, names[folder.name], loader, report)
    # Ansible reads these for the plays of that playbook alone, and so not for all of ours.
    for place in (place for place in beside_playbooks if place not in beside_inventory):
        for path in (path for name in _FOLDERS for path in _with_our_variables(place / name, loader)):
            cause = "it is not beside this run's inventory, so the defaults would replace its settings"
            report.refuse(
                str(path), cause, "Move it beside the inventory, or name the inventory that it is for."
            )


def _folders_in(place: Path) -> list[Path]:
    return [
        path for path in sorted(place.glob("*")) if closest(path.name, tuple(_FOLDERS), 0.8) and path.is_dir()
    ]


def _check_folder(folder: Path, names: Collection[str], loader: DataLoader, report: Report) -> None:
    for entry in sorted(folder.iterdir()):
        name = entry.name if entry.name in names else entry.stem
        read = set(map(Path, loader.find_vars_files(str(folder), name))) if name in names else set()
        if entry.is_dir():
            _check_repeats(sorted(read), loader, report)
        for path in (path for path in _with_our_variables(entry, loader) if path not in read):
            if name not in names:
                cause = f"the inventory has no {_FOLDERS[folder.name]} {name}, so Ansible does not read it"
                fix = f"{did_you_mean(name, names)}Rename it, or delete it if it is no longer meant."
            elif path.suffix in ("", ".yml", ".yaml", ".json") and read:
                cause, fix = (
                    f"Ansible reads {min(read)} instead",
                    f"Put both into the folder {folder / name}.",
                )
            else:
                cause, fix = "Ansible does not read a file of this name", "End its name with .yml."
            report.refuse(str(path), cause, fix)


def _check_repeats(paths: list[Path], loader: DataLoader, report: Report) -> None:
    """Of the files for one group or host, Ansible takes the last one's value whole."""
    first: dict[bytes, Path] = {}
    for path in paths:
        for name in _ON_TOP.findall(_content(path, loader) or b""):
            if first.setdefault(name, path) != path and concerns_us(name.decode()):
                cause = f"it sets {name.decode()}, which replaces all that {first[name]} gives it"
                report.refuse(str(path), cause, "Merge the two into one file.")


def _with_our_variables(entry: Path, loader: DataLoader) -> Iterator[Path]:
    if _ASIDE.fullmatch(entry.name):
        return
    if entry.is_dir():
        for folder, inner, files in os.walk(entry):
            inner[:] = sorted(name for name in inner if not _ASIDE.fullmatch(name))
            for name in sorted(files):
                yield from _with_our_variables(Path(folder, name), loader)
    elif entry.is_file() and _may_hold_ours(entry, loader):
        yield entry


def _may_hold_ours(path: Path, loader: DataLoader) -> bool:
    content = _content(path, loader)
    return content is None or any(concerns_us(found["name"].decode()) for found in _OURS.finditer(content))


def _content(path: Path, loader: DataLoader) -> bytes | None:
    """None for a vault that cannot be opened."""
    with path.open("rb") as file:
        content = file.read(_MOST_BYTES)
    if content.startswith(b"$ANSIBLE_VAULT;"):
        try:
            content = loader.get_text_file_contents(str(path)).encode(errors="replace")
        except AnsibleError:
            return None
    # With no zeros, UTF-16 reads like ASCII.
    return content.replace(b"\0", b"").removeprefix(b"\xff\xfe")
