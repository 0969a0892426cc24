"""The host's mounts and its /etc/fstab, read without touching a file server."""

from __future__ import annotations

import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ansible.module_utils._slurmwright.files import keep_copy, write_atomically
from ansible.module_utils._slurmwright.system import Failed, read_text, run

FSTAB = Path("/etc/fstab")

_OUR_BLOCK = re.compile(r"(?ms)^# BEGIN Slurmwright\r?\n(.*?)^# END Slurmwright\r?(?:\n|\Z)")
_REMOTE = re.compile(
    r"nfs4?|cifs|smb3|lustre|ceph|beegfs|gpfs|wekafs|panfs|gfs2|ocfs2|fuse\.(gluster|ceph|sshfs|daos).*"
)
_ANSWER_SECONDS = 20
_COLUMNS = "--output=SOURCE,TARGET,FSTYPE,OPTIONS"


class Mount(NamedTuple):
    source: str
    path: str
    type: str
    options: list[str]

    @property
    def is_remote(self) -> bool:
        return bool(_REMOTE.fullmatch(self.type))


def parse(table: str) -> dict[str, Mount]:
    """By mount point. Of several at one point, the last is on top."""
    try:
        listing = (
            run("findmnt", "--json", "--list", "--tab-file=/dev/stdin", _COLUMNS, stdin=table)
            if table
            else ""
        )
    except Failed as failure:
        # That is how it answers for a table with no entry.
        if failure.status != 1 or re.search(r"(?m)^(?!.*-- ignored$).", failure.err):
            raise
        listing = ""
    found = (
        Mount(
            row["source"],
            str(PurePosixPath(row["target"])),
            row["fstype"],
            (row["options"] or "defaults").split(","),
        )
        for row in (json.loads(listing)["filesystems"] if listing else ())
    )
    return {mount.path: mount for mount in found if mount.path.startswith("/")}


def mounted() -> dict[str, Mount]:
    return parse(read_text("/proc/self/mounts") or "")


def read_fstab() -> str:
    """Bytes that are not UTF-8 survive the way back."""
    return FSTAB.read_bytes().decode(errors="surrogateescape") if FSTAB.exists() else ""


def write_fstab(text: str) -> None:
    if FSTAB.exists():
        keep_copy(FSTAB)
    write_atomically(FSTAB.resolve(), text.encode(errors="surrogateescape"), 0o644)
    run("systemctl", "daemon-reload", timeout=180)


def our_lines(fstab: str) -> dict[str, Mount]:
    return parse("".join(_OUR_BLOCK.findall(fstab)))


def sites_lines(fstab: str) -> dict[str, Mount]:
    return parse(_OUR_BLOCK.sub("", fstab))


def with_our_lines(fstab: str, ours: list[Mount]) -> str:
    lines = "".join(f"{m.source} {m.path} {m.type} {','.join(m.options)} 0 0\n" for m in ours)
    block = f"# BEGIN Slurmwright\n{lines}# END Slurmwright\n" * bool(ours)
    if found := _OUR_BLOCK.search(fstab):
        return fstab[: found.start()] + block + fstab[found.end() :]
    return fstab + "\n" * bool(block and fstab and not fstab.endswith("\n")) + block


def is_under(path: str, points: list[str]) -> bool:
    return any(PurePosixPath(path).is_relative_to(point) for point in points)


def holder(path: str, table: dict[str, Mount]) -> Mount | None:
    """The mount that a path without links lies on."""
    pure = PurePosixPath(path)
    return next((table[str(point)] for point in (pure, *pure.parents) if str(point) in table), None)


def unmounted(folder: str, fstab: str, table: dict[str, Mount]) -> str | None:
    """The mount point above the folder that fstab lists and that is not mounted."""
    return next(
        (point for point in sorted(parse(fstab).keys() - table.keys()) if is_under(folder, [point])), None
    )


def silent(table: dict[str, Mount]) -> list[str]:
    """The network mounts that do not answer. Each is asked by a child, which is left behind if it hangs."""

    def is_silent(point: str) -> bool:
        try:
            run("stat", "--file-system", point, timeout=_ANSWER_SECONDS)
        except Failed as failure:
            # A server that squashes root may well refuse it.
            return not re.search("Permission denied|No such file|Key has expired", failure.err)
        return False

    points = [point for point, mount in table.items() if mount.is_remote]
    with ThreadPoolExecutor(64) as pool:
        return [point for point, is_dead in zip(points, pool.map(is_silent, points)) if is_dead]


def obstacle(path: str, table: dict[str, Mount]) -> str | None:
    """Something that a mount at this path would hide. Empty folders do not count."""
    if inner := [point for point in table if point != path and is_under(point, [path])]:
        return f"the mount {inner[0]}"
    if link := next((part for part in (Path(path), *Path(path).parents) if part.is_symlink()), None):
        return f"what the link {link} leads to"
    if not Path(path).exists():
        return None
    try:
        return run("find", path, "!", "-type", "d", "-print", "-quit").strip() or None
    except Failed as failure:
        return failure.out.strip() or f"files that cannot be listed ({failure.complaint})"


def source_at(path: str, bound_folder: str | None, table: dict[str, Mount]) -> str | None:
    """What is mounted at the path. The kernel's table names a bind mount only by its disk."""
    if path not in table:
        return None
    if bound_folder and not table[path].is_remote and Path(bound_folder).exists():
        return bound_folder if Path(bound_folder).samefile(path) else table[path].source
    return table[path].source.rstrip("/") + "/" * table[path].source.endswith(":/")
