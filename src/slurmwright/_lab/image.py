"""The base image: a minimal Debian with systemd, sshd and Python, and no Slurm or munge."""

import hashlib
import os
import tempfile
from pathlib import Path

import docker
from docker.errors import APIError, ImageNotFound

from slurmwright._lab import shell
from slurmwright._model.faults import Refusal

REPOSITORY = "slurmwright-lab"
SUITES = {"debian12": "bookworm", "debian13": "trixie"}

_PACKAGES = (
    "systemd systemd-sysv dbus python3 python3-apt sudo openssh-server ca-certificates iproute2 procps"
)
# Docker's own Debian image keeps services from starting and throws downloaded packages away.
_FINISH_PULLED = f"""set -e
rm -f /etc/apt/apt.conf.d/docker-clean
apt-get update
DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends {_PACKAGES}
apt-get clean
rm -f /usr/sbin/policy-rc.d
"""


def ensure_image(client: docker.DockerClient, system: str, network: str) -> str:
    mirror = os.environ.get("SLURMWRIGHT_LAB_MIRROR", "")
    tag = f"{system}-{hashlib.sha256((_PACKAGES + mirror).encode()).hexdigest()[:8]}"
    if not _exists(client, f"{REPOSITORY}:{tag}"):
        if shell.find("mmdebstrap") or mirror or not _pull(client, f"debian:{SUITES[system]}"):
            _build(client, SUITES[system], mirror, tag)
        else:
            _finish_pulled(client, f"debian:{SUITES[system]}", tag, network)
    return f"{REPOSITORY}:{tag}"


def _exists(client: docker.DockerClient, name: str) -> bool:
    try:
        client.images.get(name)
    except ImageNotFound:
        return False
    return True


def _pull(client: docker.DockerClient, name: str) -> bool:
    if not _exists(client, name):
        shell.say(f"Pulling {name}...")
        try:
            client.images.pull(name)
        except APIError as error:
            shell.say(f"No image registry answers: {error.explanation}")
            return False
    return True


def _build(client: docker.DockerClient, suite: str, mirror: str, tag: str) -> None:
    if not shell.find("mmdebstrap"):
        if not shell.is_debian():
            raise Refusal("The image has to be built here. Install mmdebstrap and Debian's archive keyring.")
        shell.confirm("The image has to be built here. May I install mmdebstrap?")
        shell.install(["mmdebstrap"])
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder, "root.tar")
        command = ["mmdebstrap", "--variant=minbase", f"--include={_PACKAGES}", suite, str(archive)]
        shell.run_step(f"Building a Debian {suite} image, once", command + [mirror] * bool(mirror))
        client.api.import_image_from_file(str(archive), repository=REPOSITORY, tag=tag)


def _finish_pulled(client: docker.DockerClient, base: str, tag: str, network: str) -> None:
    shell.say(f"Adding systemd and sshd to {base}, once...")
    container = client.containers.run(base, ["sh", "-c", _FINISH_PULLED], detach=True, network=network)
    try:
        for line in container.logs(stream=True, follow=True):
            if line.startswith((b"Fetched", b"Processing", b"E:")):
                shell.say(f"  {line.decode(errors='replace').strip()}")
        if container.wait()["StatusCode"]:
            raise Refusal(f"Installing packages in {base} failed.")
        container.commit(REPOSITORY, tag)
    finally:
        container.remove(force=True)
