"""The block of declared keys in a user's authorized_keys. The user's own lines stay as they are."""

from __future__ import annotations

import os
import pwd
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ansible.module_utils._slurmwright.files import write_atomically

_BEGIN, _END = b"# BEGIN Slurmwright\n", b"# END Slurmwright\n"
_BLOCK = re.compile(rb"(?ms)^" + _BEGIN + rb"(.*?)^" + _END)
_LARGEST_FILE = 1024 * 1024


@contextmanager
def _acting_as(user: pwd.struct_passwd) -> Iterator[None]:
    """A link that the user planted then leads nowhere they could not go, and root_squash is no obstacle."""
    groups, gid, uid = os.getgroups(), os.getegid(), os.geteuid()
    os.setgroups([])
    os.setegid(user.pw_gid)
    os.seteuid(user.pw_uid)
    try:
        yield
    finally:
        os.seteuid(uid)
        os.setegid(gid)
        os.setgroups(groups)


def _read(path: Path) -> bytes:
    if not path.exists():
        return b""
    if not path.is_file() or path.stat().st_size > _LARGEST_FILE:
        raise OSError(f"{path} is not a regular file, or is too large")
    return path.read_bytes()


def declared_keys(user: pwd.struct_passwd) -> list[str]:
    with _acting_as(user):
        block = _BLOCK.search(_read(Path(user.pw_dir, ".ssh/authorized_keys")))
    return block[1].decode(errors="replace").splitlines() if block else []


def declare_keys(user: pwd.struct_passwd, keys: list[str]) -> None:
    with _acting_as(user):
        path = Path(user.pw_dir, ".ssh/authorized_keys").resolve()
        own = _BLOCK.sub(b"", _read(path))
        if own and not own.endswith(b"\n"):
            own += b"\n"
        block = _BEGIN + "".join(f"{key}\n" for key in keys).encode() + _END if keys else b""
        path.parent.mkdir(mode=0o700, exist_ok=True)
        write_atomically(path, own + block, 0o600)
