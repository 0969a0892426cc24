"""Puts pam_slurm_adopt into sshd's account stack, and asks PAM itself whom a stack lets in."""

from __future__ import annotations

import ctypes
import os
import re
import shutil
import signal
import tempfile
from pathlib import Path

from ansible.module_utils._slurmwright.system import MARKER

SSHD = Path("/etc/pam.d/sshd")
# On EL, authselect owns the first and cannot leave pam_systemd out. sshd gets the second, a copy without it.
SHARED_SESSION = SSHD.with_name("password-auth")
OUR_SESSION = SSHD.with_name("slurmwright-session")

_OUR_BLOCK = re.compile(r"(?ms)^# BEGIN Slurmwright\n.*?^# END Slurmwright\n")
_PAM_SILENT = 0x8000


def without_adoption(stack: str) -> str:
    return _including(_OUR_BLOCK.sub("", stack), OUR_SESSION, SHARED_SESSION)


def _including(stack: str, old: Path, new: Path) -> str:
    return re.sub(rf"(?m)^(session\s+(?:include|substack)\s+){old.name}\b", rf"\g<1>{new.name}", stack)


def session_without_systemd(shared: str) -> str:
    """Its line is replaced and not dropped, since a jump counts lines."""
    lines = re.findall(r"(?m)^-?session\s.*", shared)
    kept = ["session optional pam_permit.so" if "pam_systemd.so" in line else line for line in lines]
    return "\n".join([f"{MARKER} The sessions of {SHARED_SESSION.name}, without pam_systemd.", *kept, ""])


def with_adoption(stack: str, node: str, users: list[str], groups: list[str]) -> str:
    """It goes ahead of the system's shared stack, where a `sufficient` line (sssd has one) would skip it."""
    tests = [f"user in {':'.join(users)}", *[f"user ingroup {':'.join(groups)}"] * bool(groups)]
    lines = [
        "# BEGIN Slurmwright",
        *(
            f"account [success={len(tests) - place} default=ignore] pam_succeed_if.so quiet {test}"
            for place, test in enumerate(tests)
        ),
        f"account required pam_slurm_adopt.so nodename={node} "
        "action_adopt_failure=deny action_generic_failure=deny",
        # If someone comments the line above out, the jumps still end before the system's own lines.
        "account [default=ignore] pam_permit.so",
        "# END Slurmwright\n",
    ]
    rest = _including(without_adoption(stack), SHARED_SESSION, OUR_SESSION)
    common = re.search(r"(?m)^(@include\s+common-account|account\s+(include|substack)\s)", rest)
    start = common.start() if common else 0
    return rest[:start] + "\n".join(lines) + rest[start:]


def admitted(stack: str, users: list[str]) -> set[str]:
    """The users whose accounts pass with this as sshd's file."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(SSHD.parent, Path(scratch, "pam.d")))
        (folder / SSHD.name).write_text(stack)
        return {user for user in users if _passes(folder, user)}


def _passes(folder: Path, user: str) -> bool:
    # In a child, since pam_slurm_adopt moves its caller into a job.
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    try:
        signal.alarm(30)
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        # SchedMD's pam_slurm_adopt.so is not linked to libpam, and needs its symbols.
        pam, handle = ctypes.CDLL("libpam.so.0", ctypes.RTLD_GLOBAL), ctypes.c_void_p()
        # A conversation that fails: nothing here can answer a question.
        refuse = ctypes.CFUNCTYPE(ctypes.c_int)(lambda: 19)
        conversation = (ctypes.c_void_p * 2)(ctypes.cast(refuse, ctypes.c_void_p), None)
        status = pam.pam_start_confdir(
            b"sshd", user.encode(), conversation, bytes(folder), ctypes.byref(handle)
        )
        os._exit(1 if status or pam.pam_acct_mgmt(handle, _PAM_SILENT) else 0)
    finally:
        os._exit(1)
