"""A pretend host, for unit tests of the code that runs on hosts as root. Ask for the fixture `host`.

    from library import slurmwright_drain

    def test_it_drains(host):
        host.programs.script("scontrol --all show nodes", node_listing(n1="IDLE"))
        host.programs.script("scontrol update")
        result = host.run_module(slurmwright_drain, reasons={"n1": "fan"}, takes_over=[])
        assert result["changed"]
        assert host.programs.ran("scontrol update") == ["scontrol update NodeName=n1 State=DRAIN Reason=fan"]

Import the code under test at the top of the test file. While the test runs:

- Files are in memory (pyfakefs), and start empty. So use real paths, such as /etc/slurm, not tmp_path.
  The test is root there, whoever runs it. Owners, modes and os.seteuid count. flock does nothing.
- No program starts. `host.programs` answers instead, and a command that nobody scripted fails the test.
  Only findmnt is scripted already.
- The `time` module follows `host.clock`, and sleep returns at once. datetime.now() is still the real one.
- The accounts are root, slurm, munge and those of `host.add_user` and `host.add_group`.
- A fork, a signal or a connection fails the test. Replace what you need of those with monkeypatch.
"""

import contextlib
import grp
import io
import json
import os
import pathlib
import pwd
import re
import socket
import subprocess
import sys
import syslog
import time
from typing import NamedTuple

import pytest
from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.testing import patch_module_args
from pyfakefs import helpers
from pyfakefs.fake_filesystem_unittest import Patcher
from pyfakefs.fake_os import FakeOsModule

_HOST_CODE = ("ansible.module_utils._slurmwright.", "library.", "roles.")


class Answer(NamedTuple):
    out: str = ""
    err: str = ""
    status: int = 0


def fails(err="it failed", status=1):
    return Answer(err=err, status=status)


HANGS = Answer(err="never ends")
NOT_INSTALLED = Answer(err="never starts")


class Call(NamedTuple):
    words: list[str]
    stdin: str
    env: dict[str, str]
    timeout: float | None

    def __str__(self):
        return " ".join(self.words)


class Programs:
    """Stands in for every program that is started through `subprocess`, and so through `system.run`."""

    def __init__(self):
        self.calls = []
        self._scripts = []

    def script(self, start, *answers):
        """Answers the commands whose text begins with `start`. The latest script that fits wins.

        An answer is the output, an Answer, fails(...), HANGS, NOT_INSTALLED, or a function from the Call to
        one of those. Several are given in turn, and the last repeats. With none, the program just succeeds.
        """
        self._scripts.insert(0, (start, list(answers) or [""]))

    def ran(self, start=""):
        """The text of each command so far that begins with `start`. Reading the mount tables is left out."""
        return [
            str(call) for call in self.calls if str(call).startswith(start) and call.words[0] != "findmnt"
        ]

    def answers_for(self, words):
        for start, answers in self._scripts:
            if " ".join(words).startswith(start):
                return answers
        pytest.fail(f"Nobody scripted this command: {' '.join(words)}")

    def answer(self, call):
        self.calls.append(call)
        answers = self.answers_for(call.words)
        answer = answers.pop(0) if len(answers) > 1 else answers[0]
        answer = answer(call) if callable(answer) else answer
        return answer if isinstance(answer, Answer) else Answer(answer or "")


class _Input(io.StringIO):
    def close(self):
        """What was written stays readable."""


class _Process:
    """As much of Popen as our code uses. The program runs when its output is first asked for."""

    def __init__(self, host, command, stdin=None, stdout=None, stderr=None, env=None, **options):
        self.args, self.returncode = [os.fspath(word) for word in command], None
        self._host, self._streams = host, (stdin, stdout, stderr)
        self.stdin = _Input() if stdin == subprocess.PIPE else None
        self._env = dict(os.environ if env is None else env)
        self._is_text = any(options.get(key) for key in ("text", "encoding", "errors"))
        self._decoding = options.get("encoding") or "utf-8", options.get("errors") or "strict"
        if host.programs.answers_for(self.args)[0] is NOT_INSTALLED:
            host.programs.answer(Call(self.args, "", self._env, None))
            raise FileNotFoundError(2, "No such file or directory", self.args[0])

    def communicate(self, input=None, timeout=None):
        stdin, stdout, stderr = self._streams
        given = (input or "") if stdin == subprocess.PIPE else ""
        text = given.decode() if isinstance(given, bytes) else given
        answer = self._host.programs.answer(Call(self.args, text, self._env, timeout))
        if answer is HANGS:
            if timeout is None:
                pytest.fail(f"This would wait for ever: {' '.join(self.args)}")
            self._host.clock.sleep(timeout)
            raise subprocess.TimeoutExpired(self.args, timeout)
        self.returncode = answer.status
        out = answer.out + (answer.err if stderr == subprocess.STDOUT else "")
        return self._deliver(out, stdout), self._deliver(answer.err, stderr)

    @property
    def stderr(self):
        yield from io.StringIO(self.communicate(self.stdin and self.stdin.getvalue())[1])

    def _deliver(self, text, stream):
        # In an answer, "\udce9" stands for a byte that is not UTF-8.
        data = text.encode(errors="surrogateescape")
        if hasattr(stream, "write"):
            stream.write(data)
        if stream != subprocess.PIPE:
            return None
        return data.decode(*self._decoding) if self._is_text else data

    def kill(self):
        self.returncode = -9

    def poll(self):
        return self.returncode

    wait = poll

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass


class Clock:
    """Moves only when something sleeps. A test lets time pass with `sleep` too."""

    # 2027-01-15 08:00:00 UTC, on a host that has been up for 1,000 s.
    START, UPTIME = 1_800_000_000, 1000

    def __init__(self):
        self.elapsed = 0.0
        self._sleeps = self._readings = 0

    def sleep(self, seconds):
        self._sleeps += 1
        if self._sleeps > 20_000:
            pytest.fail("This wait never ends.")
        self.elapsed += seconds

    def time(self):
        return self.START + self.elapsed

    def monotonic(self):
        return self.UPTIME + self.elapsed

    def time_ns(self):
        """Never the same twice, since it goes into the names of files."""
        self._readings += 1
        return int(self.time()) * 10**9 + self._readings


class Host:
    def __init__(self, disk):
        # pyfakefs's file system, for such things as set_disk_usage and add_mount_point.
        self.disk = disk
        self.programs, self.clock = Programs(), Clock()
        self.users, self.groups, self.syslog, self.warnings = {}, {}, [], []

    def run_module(self, module, /, check_mode=False, **params):
        """What a module of library/ gives Ansible. `failed` and a list of `warnings` are always there."""
        self.warnings.clear()
        arguments = {**params, "_ansible_check_mode": check_mode, "_ansible_no_log": True}
        printed = io.StringIO()
        ending = pytest.raises((SystemExit, Exception))
        with patch_module_args(arguments), contextlib.redirect_stdout(printed), ending as ended:
            module.main()
        # Ansible reports any exception as the task's failure. Only ours have words for the admin.
        if type(ended.value).__name__ in ("Failed", "NotInstalled", "NoAnswer"):
            result = {"failed": True, "msg": str(ended.value)}
        elif ended.type is SystemExit:
            result = json.loads(printed.getvalue())
        else:
            raise ended.value
        result.pop("invocation", None)
        return {"failed": False, **result, "warnings": list(dict.fromkeys(self.warnings))}

    def write(self, path, content="", mode=0o644, owner="root"):
        """Folders that are missing are made, for the same owner."""
        path = pathlib.Path(path)
        self.mkdir(path.parent, owner=owner)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return self._give(path, mode, owner)

    def mkdir(self, path, mode=0o755, owner="root"):
        path = pathlib.Path(path)
        if not path.is_dir():
            self.mkdir(path.parent)
            path.mkdir()
            self._give(path, mode, owner)
        return path

    def _give(self, path, mode, owner):
        os.chown(path, self.users[owner].pw_uid, self.users[owner].pw_gid)
        path.chmod(mode)
        return path

    def read(self, path):
        """None if the file is not there."""
        return pathlib.Path(path).read_text() if pathlib.Path(path).exists() else None

    def files(self, folder="/"):
        """The content of every file below the folder, by its path from there."""
        folder = pathlib.Path(os.fspath(folder))
        found = (path for path in folder.rglob("*") if path.is_file())
        return {str(path.relative_to(folder)): path.read_text(errors="replace") for path in found}

    def access(self, path):
        """Such as 'slurm:slurm 600'."""
        status = pathlib.Path(path).lstat()
        owner, group = pwd.getpwuid(status.st_uid).pw_name, grp.getgrgid(status.st_gid).gr_name
        return f"{owner}:{group} {status.st_mode & 0o7777:o}"

    def add_user(self, name, uid, home=None, shell="/bin/bash", comment=""):
        """With a group of the same name and number."""
        self.users[name] = pwd.struct_passwd((name, "x", uid, uid, comment, home or f"/home/{name}", shell))
        self.add_group(name, uid)

    def add_group(self, name, gid, members=()):
        self.groups[name] = grp.struct_group((name, "x", gid, list(members)))


def node_listing(**nodes):
    """What `scontrol show nodes` prints. A node is its state, or (state, reason)."""
    text = ""
    for name, node in nodes.items():
        state, reason = (node, None) if isinstance(node, str) else node
        text += f"NodeName={name} CoresPerSocket=1\n   Gres=(null)\n   NodeAddr={name} NodeHostName={name}\n"
        text += f"   State={state} ThreadsPerCore=1\n   Partitions=main\n"
        text += "   BootTime=2027-01-15T07:43:20 SlurmdStartTime=2027-01-15T07:44:00\n"
        text += f"   Reason={reason} [root@2027-01-15T07:50:00]\n\n" if reason else "\n"
    return text


@contextlib.contextmanager
def pretend_host():
    with Patcher() as patcher, pytest.MonkeyPatch.context() as patch:
        host = Host(patcher.fs)
        _replace_accounts(host, patch)
        _move_constant_paths(patch)
        patch.setattr(subprocess, "Popen", lambda *given, **options: _Process(host, *given, **options))
        for name in ("sleep", "time", "monotonic", "time_ns"):
            patch.setattr(time, name, getattr(host.clock, name))
        patch.setattr(
            time, "gmtime", lambda at=None, real=time.gmtime: real(time.time() if at is None else at)
        )
        for name in ("fork", "kill", "killpg", "system", "execv", "execve", "setuid", "setgid", "_exit"):
            patch.setattr(FakeOsModule, name, _forbidden(f"os.{name}"), raising=False)
        patch.setattr(socket.socket, "connect", _forbidden("A connection"))
        os.umask(0o022)
        for folder in ("/etc", "/run/systemd/system", "/var/lib", "/var/log"):
            host.mkdir(folder)
        host.programs.script("findmnt --", _findmnt)
        # Once a test has loaded Ansible's own half, warnings would go to its display.
        patch.setattr(AnsibleModule, "warn", lambda _, text: host.warnings.append(text))
        patch.setattr(syslog, "syslog", host.syslog.append)
        yield host


def _findmnt(call):
    """From its input, /etc/fstab or /proc/self/mounts."""
    table = pathlib.Path("/etc/fstab" if "--fstab" in call.words else "/proc/self/mounts")
    text = call.stdin or (table.read_text(errors="replace") if table.exists() else "")
    rows = [
        [re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), cell) for cell in line.split()]
        for line in text.splitlines()
        if len(line.split()) > 2 and not line.lstrip().startswith("#")
    ]
    found = [dict(zip(("source", "target", "fstype", "options"), [*row, None], strict=False)) for row in rows]
    found = [row for row in found if row["fstype"] != "autofs" or "--types=noautofs" not in call.words]
    return json.dumps({"filesystems": found}) if found else Answer(status=1)


def _forbidden(what):
    return lambda *_: pytest.fail(f"{what} would reach the real machine.")


def _replace_accounts(host, patch):
    def by_number(entries):
        return lambda number: {entry[2]: entry for entry in entries.values()}[number]

    patch.setattr(pwd, "getpwnam", host.users.__getitem__)
    patch.setattr(pwd, "getpwuid", by_number(host.users))
    patch.setattr(pwd, "getpwall", lambda: list(host.users.values()))
    patch.setattr(grp, "getgrnam", host.groups.__getitem__)
    patch.setattr(grp, "getgrgid", by_number(host.groups))
    patch.setattr(grp, "getgrall", lambda: list(host.groups.values()))
    host.add_user("root", 0, home="/root")
    host.add_user("munge", 901, home="/nonexistent", shell="/usr/sbin/nologin")
    host.add_user("slurm", 64030, home="/nonexistent", shell="/usr/sbin/nologin")

    def fchown(handle, uid, gid):
        file = host.disk.get_open_file(handle).get_object()
        file.st_uid, file.st_gid = uid, gid

    # pyfakefs knows one uid, which we use as the effective one. It would pass these calls to the real system.
    calls = {
        "getuid": lambda: 0,
        "getgid": lambda: 0,
        "geteuid": helpers.get_uid,
        "getegid": helpers.get_gid,
        "seteuid": lambda uid: helpers.set_uid(int(uid)),
        "setegid": lambda gid: helpers.set_gid(int(gid)),
        "getgroups": list,
        "setgroups": list,
        "fchown": fchown,
        "lchown": lambda path, uid, gid: os.chown(path, uid, gid, follow_symlinks=False),
    }
    for name, call in calls.items():
        patch.setattr(FakeOsModule, name, staticmethod(call), raising=False)
    os.seteuid(0)
    os.setegid(0)
    host.disk.root.st_uid = host.disk.root.st_gid = 0


def _move_constant_paths(patch):
    """A Path that was made at import, such as STATE, is of the real kind."""
    for module in [module for name, module in sys.modules.items() if name.startswith(_HOST_CODE)]:
        for name, value in list(vars(module).items()):
            if isinstance(value, os.PathLike) and not isinstance(value, type):
                patch.setattr(module, name, pathlib.Path(os.fspath(value)))
