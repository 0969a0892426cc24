"""The action behind `_slurm_lock`: one run at a time, from whichever control machine.

The lock is a file on the controller (see slurmwright_take_lock). Ansible has no hook for the end of
a run that fails or is killed, so a process of our own renews the lock while ansible-playbook lives, and then
removes it.
"""

import contextlib
import getpass
import os
import shlex
import socket
import time
from pathlib import Path
from typing import Any, NoReturn

from ansible import constants, context
from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from slurmwright._base.faults import Report
from slurmwright._cluster.survey import refuse_unreachable_controller
from slurmwright._run.variables import FOR_ONE_RUN


class LockAction(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        playbook = os.getppid()
        # Unlike a process id, the name of Ansible's local folder is not used again.
        run = Path(constants.DEFAULT_LOCAL_TMP).name.removeprefix("ansible-local-")
        holder = f"{getpass.getuser()}@{socket.gethostname()}, process {playbook}, run {run}"
        try:
            result: dict[str, Any] = self._execute_module(
                "slurmwright_take_lock",
                {"holder": holder, "command": _command(task_vars or {})},
                task_vars=task_vars,
            )
        except AnsibleConnectionFailure as error:
            # After a run_once task that is unreachable, Ansible ends the play with no word of ours.
            report = Report()
            refuse_unreachable_controller(self._task.delegate_to, {"msg": error}, report)
            return {"failed": True, "msg": str(report.refusal())}
        self._remove_tmp_path(self._connection._shell.tmpdir)
        if result.get("is_new") and os.fork() == 0:
            self._keep(playbook, shlex.quote(holder), shlex.quote(result["path"]), result["renew_seconds"])
        return result

    def _keep(self, playbook: int, holder: str, path: str, seconds: int) -> NoReturn:
        if_ours = f"grep -qxF -- {holder} {path} &&"
        try:
            _let_go_of_ansible()
            while _lives_on(playbook, seconds):
                # A reboot of the controller takes the file away.
                self._try(f"[ -e {path} ] || echo {holder} >{path}; {if_ours} touch {path}")
            self._try(f"{if_ours} rm {path}")
        finally:
            os._exit(0)

    def _try(self, command: str) -> None:
        # If the controller stays out of reach, the lock runs out by itself.
        with contextlib.suppress(AnsibleError):
            self._low_level_execute_command(command)


def _command(task_vars: dict[str, Any]) -> str:
    """For the log of runs. It has no value of -e, which may be a secret."""
    options = context.CLIARGS
    words = [Path(name).name for name in options.get("args") or ()]
    words += [f"--limit {options['subset']}"] if options.get("subset") else []
    words += [f"--tags {','.join(options['tags'])}"] if "all" not in (options.get("tags") or ["all"]) else []
    words += [f"with {name}" for name in FOR_ONE_RUN if task_vars.get(name)]
    words += [f"for {sudoer}"] if (sudoer := os.environ.get("SUDO_USER")) else []
    return " ".join(" ".join(words).split())


def _let_go_of_ansible() -> None:
    """Outlive a Ctrl-C, and hold none of the pipes whose end Ansible or its caller waits for."""
    os.setsid()
    Display().verbosity = 0
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in [int(path.name) for path in Path("/dev/fd").iterdir()]:
        os.dup2(nowhere, descriptor)


def _lives_on(process: int, seconds: int) -> bool:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            os.kill(process, 0)
        except OSError:
            return False
        time.sleep(0.1)
    return True
