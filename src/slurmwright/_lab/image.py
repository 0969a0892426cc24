"""The base image: a small server with systemd, sshd and Python, and no Slurm or munge."""

import getpass
import hashlib
import os
import tempfile
from importlib import resources
from pathlib import Path

import docker
from docker.errors import APIError, ImageNotFound

from slurmwright._base.digest import digest
from slurmwright._base.faults import Refusal
from slurmwright._lab import shell
from slurmwright._lab.fake_gpus import archive

REPOSITORY = "slurmwright-lab"
# These can be built with no registry.
_SUITES = {"debian12": "bookworm", "debian13": "trixie"}
BASES = {name: f"debian:{suite}" for name, suite in _SUITES.items()}
BASES |= {"ubuntu2404": "ubuntu:24.04", "el9": "rockylinux/rockylinux:9"}
# Each is a Debian image, which the script of its name in files/stand_in/ has shaped like that system.
STAND_INS = {"ubuntu2404-standin": "debian13", "el9-standin": "debian12"}
SYSTEMS = [*BASES, *STAND_INS]

DEBIAN_PACKAGES = (
    "systemd systemd-sysv dbus python3 python3-apt sudo openssh-server ca-certificates iproute2 procps "
    # The parts of a standard install that act by themselves, or change what a login or a program sees.
    "libpam-systemd libnss-systemd dbus-user-session systemd-timesyncd cron logrotate locales tzdata netbase"
)
# As Debian's installer leaves it. It sorts and formats unlike C.
_SET_LOCALE = "echo en_US.UTF-8 UTF-8 >>/etc/locale.gen && locale-gen && update-locale LANG=en_US.UTF-8"
# Docker's images of Debian and Ubuntu keep services from starting and throw downloaded packages away.
_FINISH_WITH_APT = f"""set -e
rm -f /etc/apt/apt.conf.d/docker-clean
apt-get update
DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends {DEBIAN_PACKAGES}
{_SET_LOCALE}
apt-get clean
rm -f /usr/sbin/policy-rc.d
"""
_FINISH_WITH_DNF = """set -e
dnf install -y --setopt=install_weak_deps=False systemd systemd-pam dbus-broker python3 sudo openssh-server \\
    ca-certificates iproute procps-ng util-linux shadow-utils hostname findutils diffutils cronie logrotate
systemctl unmask systemd-logind.service
systemctl enable sshd.service
# With no capability to read this file, a container's PAM would refuse everyone but root.
chmod 400 /etc/shadow
"""


@shell.in_turn()
def ensure_image(client: docker.DockerClient, system: str, network: str) -> str:
    base = _ensure_base(client, STAND_INS.get(system, system), network)
    return _ensure_stand_in(client, system, base, network) if system in STAND_INS else base


def _ensure_stand_in(client: docker.DockerClient, system: str, base: str, network: str) -> str:
    folder = resources.files(__package__) / "files/stand_in"
    files = {f"stand_in/{file.name}": (file.read_text(), 0o755) for file in folder.iterdir()}
    tag = f"{system}-{digest([base, sorted(files.items())])[:8]}"
    if not _exists(client, f"{REPOSITORY}:{tag}"):
        # Behind a proxy that opens TLS, the build needs the certificates that this machine needs.
        if bundle := os.environ.get("SSL_CERT_FILE"):
            files["stand_in/ca-bundle"] = (Path(bundle).read_text(), 0o644)
        shell.say(f"Shaping Debian into {system}, once...")
        script = f"DEBIAN_FRONTEND=noninteractive /stand_in/{system} && rm -r /stand_in"
        _finish(client, base, script, tag, network, files)
    return f"{REPOSITORY}:{tag}"


def _ensure_base(client: docker.DockerClient, system: str, network: str) -> str:
    mirror = os.environ.get("SLURMWRIGHT_LAB_MIRROR", "")
    tag = f"{system}-{hashlib.sha256((DEBIAN_PACKAGES + mirror).encode()).hexdigest()[:8]}"
    if not _exists(client, f"{REPOSITORY}:{tag}"):
        base, suite = BASES[system], _SUITES.get(system)
        if not (suite and (shell.find("mmdebstrap") or mirror)) and _pull(client, base):
            shell.say(f"Adding systemd and sshd to {base}, once...")
            _finish(client, base, _FINISH_WITH_DNF if system == "el9" else _FINISH_WITH_APT, tag, network, {})
        elif suite:
            _build(client, suite, mirror, tag)
        else:
            fix = f"Bring it here with `docker load`, or use {system}-standin."
            raise Refusal(f"{system} needs the image {base}. {fix}")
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
        packed = Path(folder, "root.tar")
        command = ["mmdebstrap", "--variant=minbase", f"--include={DEBIAN_PACKAGES}"]
        command += [f'--customize-hook=chroot "$1" sh -c "{_SET_LOCALE}"', suite, str(packed)]
        command += [mirror] * bool(mirror)
        # Made here, so that it is ours to read if root fills it.
        packed.touch()
        title = f"Building a Debian {suite} image, once"
        shell.run_step(title, command if _has_subordinate_ids() else shell.as_root(command))
        client.api.import_image_from_file(str(packed), repository=REPOSITORY, tag=tag)


def _has_subordinate_ids() -> bool:
    """Without them, mmdebstrap needs root."""
    listed = Path("/etc/subuid")
    owners = [line.partition(":")[0] for line in listed.read_text().splitlines()] if listed.exists() else []
    return bool(shell.find("newuidmap")) and getpass.getuser() in owners


def _finish(
    client: docker.DockerClient,
    base: str,
    script: str,
    tag: str,
    network: str,
    files: dict[str, tuple[str, int]],
) -> None:
    container = client.containers.create(base, ["sh", "-c", script], network=network)
    try:
        container.put_archive("/", archive(files))
        container.start()
        for line in container.logs(stream=True, follow=True):
            if line.startswith((b"Fetched", b"Processing", b"E:")):
                shell.say(f"  {line.decode(errors='replace').strip()}")
        if container.wait()["StatusCode"]:
            words = container.logs(tail=15).decode(errors="replace")
            raise Refusal(f"Installing packages in {base} failed:\n{words}")
        container.commit(REPOSITORY, tag)
    finally:
        container.remove(force=True)
