"""Finds a Docker engine, or on Debian installs and starts one."""

import os
import re
import subprocess
import time
from pathlib import Path

import docker
from docker.errors import DockerException

from slurmwright._base.faults import Refusal
from slurmwright._lab import shell

_SOCKET = Path("/var/run/docker.sock")
_LOG = "/var/log/slurmwright-dockerd.log"
_PACKAGE_FOR = {
    "dockerd": "docker.io",
    "iptables": "iptables",
    "ssh": "openssh-client",
    "mmdebstrap": "mmdebstrap",
}


def connect() -> docker.DockerClient | None:
    try:
        client = docker.from_env(timeout=600)
        client.ping()
    except (DockerException, OSError) as error:
        if "Permission denied" in str(error):
            raise Refusal(
                f"You may not use {_SOCKET}. Run `sudo usermod -aG docker $USER`, log in again, and retry."
            ) from None
        return None
    return client


@shell.in_turn()
def ensure_engine() -> docker.DockerClient:
    if client := connect():
        _refuse_unfit(client)
        return client
    if address := os.environ.get("DOCKER_HOST"):
        raise Refusal(f"No Docker engine answers at DOCKER_HOST={address}. Start it, or unset the variable.")
    if not shell.is_debian():
        raise Refusal(
            "No Docker engine answers. Install and start Docker Engine (docker.io on Ubuntu, docker-ce or "
            "moby-engine elsewhere) and the OpenSSH client, and retry. The lab needs a Linux host."
        )
    wanted = _PACKAGE_FOR | ({"setfacl": "acl"} if os.geteuid() else {})
    missing = [package for program, package in wanted.items() if not shell.find(program)]
    steps = [f"install {', '.join(missing)}"] * bool(missing) + ["start Docker"]
    steps += ["let you use it, which is as good as root"] * bool(os.geteuid())
    shell.confirm(f"No Docker engine answers. May I {' and '.join(steps)}?")
    if missing:
        shell.install(missing)
    _start()
    deadline = time.monotonic() + 90
    while time.monotonic() < deadline:
        if os.geteuid() and _SOCKET.exists():
            subprocess.run(shell.as_root(["setfacl", "-m", f"u:{os.getuid()}:rw", str(_SOCKET)]), check=False)
        if client := connect():
            return client
        time.sleep(0.5)
    raise Refusal(f"Docker did not start. See `journalctl -u docker` or {_LOG}.")


def _refuse_unfit(client: docker.DockerClient) -> None:
    """These give no cgroups, devices or addresses that this machine can reach."""
    info, version = client.info(), client.version()
    kinds = {
        "rootless": any("rootless" in option for option in info.get("SecurityOptions") or ()),
        "Podman": any("Podman" in part["Name"] for part in version.get("Components") or ()),
        "Docker Desktop": "Docker Desktop" in info.get("OperatingSystem", ""),
    }
    if found := next(filter(kinds.get, kinds), None):
        raise Refusal(
            f"The engine that answers is {found}, which the lab cannot use. "
            "Install Docker Engine on a Linux host, run it as root, and point DOCKER_HOST at it."
        )


def _start() -> None:
    if Path("/run/systemd/system").is_dir():
        shell.run_step("Starting Docker", shell.as_root(["systemctl", "start", "docker"]))
        return
    _remove_if_stale("/var/run/docker.pid", "dockerd")
    _remove_if_stale("/var/run/docker/containerd/containerd.pid", "containerd")
    start = f"PATH=$PATH:/usr/sbin:/sbin setsid --fork dockerd --mtu {link_mtu()} >{_LOG} 2>&1"
    shell.run_step("Starting Docker", shell.as_root(["sh", "-c", start]))


def _remove_if_stale(pid_file: str, program: str) -> None:
    """A killed engine leaves its pid files, and whatever has that id now would block the next start."""
    pid = subprocess.run(shell.as_root(["cat", pid_file]), capture_output=True, text=True, check=False).stdout
    status = Path("/proc", pid.strip() or "none", "stat")
    if pid and not (status.exists() and re.search(rf"\({program}\) [^Z]", status.read_text())):
        subprocess.run(shell.as_root(["rm", "-f", pid_file]), check=False)


def link_mtu() -> int:
    """Containers with a larger MTU than the machine's uplink hang on their first download."""
    route = re.search(r"(?m)^(\S+)\t00000000\t", Path("/proc/net/route").read_text())
    return min(int(Path(f"/sys/class/net/{route[1]}/mtu").read_text()), 1500) if route else 1500
