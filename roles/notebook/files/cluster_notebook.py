#!/usr/bin/python3 -I
# Managed by Slurmwright.
"""Starts JupyterLab in a job, and prints how to reach it. Other options, such as --mem, go to sbatch."""

from __future__ import annotations

import argparse
import http.client
import json
import os
import pwd
import re
import secrets
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

_NAME = "cluster-notebook"
_USUAL_TIME = "2:00:00"
_START_SECONDS = 300
_PROFILE = "/etc/profile.d/slurmwright-modules.sh"
_NOT_FOUND = f"""JupyterLab was not found. Install it in an environment of your own:
  python3 -m venv ~/env && ~/env/bin/pip install jupyterlab && {_NAME} --env ~/env
Or ask your admin to add jupyterlab to slurm_software."""
# The token stays in a file. Kernels talk over sockets in a private folder, since anyone on the node could
# listen to one that uses TCP.
_JOB = """#!/bin/bash
set -eu
cd {start}
{activate}
address=$(scontrol show node "$SLURMD_NODENAME" | sed -n 's/.*NodeAddr=\\([^ ]*\\).*/\\1/p')
address=$(getent ahostsv4 "$address" | awk 'NR == 1 {{print $1}}')
case $address in 127.*) address=0.0.0.0;; esac
port=$(/usr/bin/python3 -Ic 'import socket; s = socket.socket(); s.bind(("", 0)); print(s.getsockname()[1])')
JUPYTER_RUNTIME_DIR=$(mktemp -d -p "${{SLURM_TMPDIR:-/tmp}}")
trap 'rm -rf "$JUPYTER_RUNTIME_DIR"' EXIT
unset JUPYTER_TOKEN
export JUPYTER_RUNTIME_DIR JUPYTER_TOKEN_FILE={folder}/token
export JUPYTER_PATH={folder}${{JUPYTER_PATH:+:$JUPYTER_PATH}}
echo "$SLURMD_NODENAME $port" >{folder}/server
{lab} --no-browser --ip="$address" --port="$port" --ServerApp.port_retries=0 --KernelManager.transport=ipc
"""


class Stopped(Exception):
    """The message is for the user."""


def _run(*command: str, stdin: str = "") -> str:
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise Stopped(done.stderr.strip() or f"{command[0]} failed.")
    return done.stdout.strip()


def _state_folder() -> Path:
    return Path.home() / ".local/state" / _NAME


def _notebooks() -> dict[str, list[str]]:
    """The user's, oldest first: each one's state, why it waits, its start, its end and its folder."""
    listing = _run(
        "squeue",
        "--me",
        "--noheader",
        f"--name={_NAME}",
        "--states=PD,R,CF,S",
        "--sort=i",
        "--format=%i|%T|%r|%S|%e|%Z",
    )
    return {job: fields for job, *fields in (line.split("|", 5) for line in listing.splitlines())}


def _find_lab(env: Path | None) -> str:
    if env and (env / "bin/jupyter-lab").exists():
        return str(env / "bin/jupyter-lab")
    look = f"command -v jupyter-lab || (. {_PROFILE}; module load jupyterlab; command -v jupyter-lab) || true"
    if not (found := _run("bash", "-c", look)):
        raise Stopped(_NOT_FOUND)
    return found


def _add_kernel(env: Path, folder: Path) -> None:
    """It takes the place of JupyterLab's own."""
    python = env / "bin/python"
    if not python.exists():
        raise Stopped(f"{env} is no venv or conda environment: it has no bin/python.")
    try:
        _run(str(python), "-c", "import ipykernel")
    except Stopped:
        raise Stopped(f"{env} has no kernel. Run: {python} -m pip install ipykernel") from None
    spec = {
        "argv": [str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"],
        "language": "python",
    }
    (folder / "kernels/python3").mkdir(parents=True)
    (folder / "kernels/python3/kernel.json").write_text(
        json.dumps(spec | {"display_name": f"Python ({env.name})"})
    )


def _activation(env: Path | None) -> str:
    if env is None:
        return ""
    variable = "CONDA_PREFIX" if (env / "conda-meta").is_dir() else "VIRTUAL_ENV"
    return f'export {variable}={shlex.quote(str(env))} PATH={shlex.quote(str(env / "bin"))}:"$PATH"'


def _submit(options: argparse.Namespace, for_sbatch: list[str], folder: Path) -> str:
    env = options.env and options.env.expanduser().absolute()
    if env:
        _add_kernel(env, folder)
    (folder / "token").touch(0o600)
    (folder / "token").write_text(secrets.token_hex(24))
    (folder / "log").touch(0o600)
    paths = {"start": Path.cwd(), "folder": folder, "lab": _find_lab(env)}
    script = _JOB.format(
        activate=_activation(env), **{key: shlex.quote(str(path)) for key, path in paths.items()}
    )
    command = ["sbatch", *[f"--gres=gpu:{options.gpus}"] * (options.gpus not in (None, "0")), *for_sbatch]
    command += [
        "--parsable",
        "--no-requeue",
        "--nodes=1",
        f"--job-name={_NAME}",
        f"--chdir={folder}",
        "--output=log",
    ]
    try:
        return _run(*command, f"--time={options.time or _USUAL_TIME}", stdin=script).partition(";")[0]
    except Stopped:
        # The usual time may be over a limit, and then that limit holds.
        if options.time:
            raise
        return _run(*command, stdin=script).partition(";")[0]


def _start(options: argparse.Namespace, for_sbatch: list[str]) -> tuple[str, Path]:
    _state_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M-"), dir=_state_folder()))
    try:
        return _submit(options, for_sbatch, folder), folder
    except Stopped:
        shutil.rmtree(folder)
        raise


def _server(folder: Path) -> tuple[str, int] | None:
    """Its node and port, once it answers."""
    try:
        # The listing gets past what an NFS client remembers of the folder.
        node, port = next(path for path in folder.iterdir() if path.name == "server").read_text().split()
        client = http.client.HTTPConnection(node, int(port), timeout=5)
        client.request("GET", "/api")
        return (node, int(port)) if client.getresponse().status == 200 else None
    except (OSError, ValueError, StopIteration, http.client.HTTPException):
        return None


def _wait(job: str, folder: Path) -> tuple[str, int, str]:
    """Returns the node, the port and when the job ends."""
    said, began, running_since = "", time.monotonic(), None
    while fields := _notebooks().get(job):
        state, reason, start, end, _ = fields
        if state == "RUNNING":
            if server := _server(folder):
                return (*server, end)
            running_since, line = running_since or time.monotonic(), "JupyterLab is starting"
            if time.monotonic() - running_since > _START_SECONDS:
                raise Stopped(
                    f"JupyterLab does not answer. See {folder}/log, and end it with {_NAME} --stop."
                )
        else:
            expected = f", and should start by {start}" * start[:1].isdigit()
            line = (
                f"it has waited {(time.monotonic() - began) // 60:.0f} min in the queue ({reason}){expected}"
            )
        if line != said:
            print(f"Job {job}: {(said := line)}.", flush=True)
        time.sleep(1 if running_since or time.monotonic() - began < 10 else 5)
    log = (folder / "log").read_text(errors="replace").splitlines()[-15:]
    why = (
        ["Its log says:", *log]
        if log
        else ["It left no log. It was cancelled, or the nodes do not share your home."]
    )
    raise Stopped("\n".join([f"Job {job} has ended.", *why]))


def _login_host() -> str:
    """The address that this session came in on reaches it again. A name may be the cluster's own."""
    connection = os.environ.get("SSH_CONNECTION", "").split()
    if len(connection) < 4:
        return socket.getfqdn()
    return connection[2] + f" -p {connection[3]}" * (connection[3] != "22")


def _show(job: str, folder: Path, local_port: int) -> None:
    node, port, end = _wait(job, folder)
    print(f"""
JupyterLab runs on {node} in job {job}, until {end}. On your own computer, run:

  ssh -N -L {local_port}:{node}:{port} {pwd.getpwuid(os.getuid()).pw_name}@{_login_host()}

Then open this address, and keep it to yourself:

  http://localhost:{local_port}/lab?token={(folder / "token").read_text()}

The job goes on when you log out. End it with: {_NAME} --stop""")


def _parse() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(prog=_NAME, description=__doc__, allow_abbrev=False)
    parser.add_argument("-G", "--gpus", metavar="[TYPE:]N", help="how many GPUs; default: none")
    parser.add_argument(
        "-t", "--time", help=f"as for sbatch; default: {_USUAL_TIME}, or your limit if that is lower"
    )
    parser.add_argument("--env", type=Path, metavar="FOLDER", help="your own venv or conda environment")
    parser.add_argument("--port", type=int, default=8888, help="the port on your own computer; default: 8888")
    parser.add_argument("--new", action="store_true", help="start one more, if you have one already")
    parser.add_argument("--stop", action="store_true", help="end your notebooks")
    options, for_sbatch = parser.parse_known_args()
    if for_sbatch and not for_sbatch[0].startswith("-"):
        parser.error(f"{for_sbatch[0]} is no option")
    if options.gpus and not re.fullmatch(r"([\w.+-]+:)?\d+", options.gpus):
        parser.error("--gpus takes a number, or a type and a number, as in a100:2")
    return options, for_sbatch


def main() -> int:
    options, for_sbatch = _parse()
    job, is_new = "", False
    try:
        present = _notebooks()
        if options.stop:
            if present:
                _run("scancel", *present)
            print(f"Ended job {', '.join(present)}." if present else "You have no notebook.")
            return 0
        if is_new := options.new or not present:
            job, folder = _start(options, for_sbatch)
        else:
            job, folder = list(present)[-1], Path(list(present.values())[-1][-1])
            if options.gpus or options.time or options.env or for_sbatch:
                raise Stopped(
                    f"You have a notebook in job {job}. See it with {_NAME} alone, or use --new or --stop."
                )
        _show(job, folder, options.port)
    except (Stopped, OSError) as stop:
        print(stop, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        if is_new and job:
            _run("scancel", job)
            print(f"\nJob {job} is cancelled.", file=sys.stderr)
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
