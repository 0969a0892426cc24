"""Two Debian 13 guests under QEMU, for what containers cannot show: cgroup v2, NFS, quotas and a real boot.

Run it as `guests.py up` or `guests.py down`. `up` prints the path of their inventory.
"""

import hashlib
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

from slurmwright._base.faults import Refusal
from slurmwright._lab import engine, fake_gpus, image, shell
from slurmwright._lab.cluster import cache_folder, state_folder

NETWORK = "198.51.100.0/24"
ADDRESSES = {"node0": "198.51.100.10", "node1": "198.51.100.11"}
# node0's blank disks, from /dev/vdb on.
_SPARE_DISKS = 3
# Under emulation, these take minutes to install. Slurm, munge, NFS and quota are still the run's to bring.
_PLAIN_TOOLS = "git less libpmix2t64 lmod parallel rsync screen tmux"
_PACKAGES = f"{image.DEBIAN_PACKAGES} linux-image-cloud-amd64 udev kmod e2fsprogs xfsprogs ufw {_PLAIN_TOOLS}"
_PACKAGE_FOR = {
    "qemu-system-x86_64": "qemu-system-x86",
    "qemu-img": "qemu-utils",
    "mke2fs": "e2fsprogs",
    "mmdebstrap": "mmdebstrap",
    "ssh": "openssh-client",
}
_SETUP = Path(__file__).with_name("guest-setup")


def _get_tools():
    if missing := [package for program, package in _PACKAGE_FOR.items() if not shell.find(program)]:
        if not shell.is_debian():
            raise Refusal(f"The guests need these, by Debian's names: {', '.join(missing)}. Install them.")
        shell.confirm(f"May I install {', '.join(missing)}?")
        shell.install(missing)


def get_image():
    """The folder of the disk image, its kernel and the key that opens it."""
    _get_tools()
    mirror = os.environ.get("SLURMWRIGHT_LAB_MIRROR", "")
    client = engine.ensure_engine()
    libraries = fake_gpus.libraries(
        client, image.ensure_image(client, "debian13", "bridge"), "bridge", cache_folder()
    )
    digest = hashlib.sha256((_PACKAGES + mirror + _SETUP.read_text()).encode() + libraries).hexdigest()
    folder = cache_folder() / f"guest-{digest[:8]}"
    if folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft, root = Path(scratch, "image"), Path(scratch, "root")
        draft.mkdir()
        (draft / "fake-gpu.tar").write_bytes(libraries)
        subprocess.run(
            ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", draft / "id_ed25519"], check=True
        )
        build = ["mmdebstrap", "--variant=minbase", f"--include={_PACKAGES}", "trixie", str(root)]
        try:
            shell.run_step("Building the guests' image, once", shell.as_root(build + [mirror] * bool(mirror)))
            shell.run_step("Packing it", shell.as_root([str(_SETUP), str(root), str(draft)]))
        finally:
            subprocess.run(shell.as_root(["rm", "-rf", "--one-file-system", str(root)]), check=True)
        draft.rename(folder)
    return folder


def _accelerator():
    # Inside another virtual machine, /dev/kvm may open although the CPU cannot run a guest.
    can_virtualise = re.search(r"\b(vmx|svm)\b", Path("/proc/cpuinfo").read_text())
    if can_virtualise and os.access("/dev/kvm", os.R_OK | os.W_OK):
        return ["-accel", "kvm", "-cpu", "host", "-smp", "2"]
    # On a busy machine, emulated CPUs spend their time waiting for each other.
    return ["-accel", "tcg", "-cpu", "Nehalem", "-smp", "1"]


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as taken:
        taken.bind(("127.0.0.1", 0))
        return taken.getsockname()[1]


def start(folder, name, base, ssh_port, *options, memory="1536M"):
    """The first interface leads out, for packages, and takes SSH from this machine's loopback."""
    disk = folder / f"{name}.qcow2"
    subprocess.run(
        ["qemu-img", "create", "-q", "-f", "qcow2", "-F", "raw", "-b", base / "root.img", disk], check=True
    )
    kernel_line = f"root=/dev/vda console=ttyS0 quiet net.ifnames=0 mitigations=off systemd.hostname={name}"
    command = [
        *("qemu-system-x86_64", *_accelerator(), "-m", memory, "-nodefaults"),
        *("-display", "none", "-serial", f"file:{folder / name}.log"),
        *("-daemonize", "-pidfile", f"{folder / name}.pid", "-device", "virtio-rng-pci"),
        *("-kernel", base / "vmlinuz", "-initrd", base / "initrd.img", "-append", kernel_line),
        *("-drive", f"file={disk},if=virtio,cache=unsafe"),
        *("-nic", f"user,model=virtio-net-pci,ipv6=off,hostfwd=tcp:127.0.0.1:{ssh_port}-:22"),
    ]
    subprocess.run([*command, *options], check=True)


def ssh(folder, port, user):
    options = [
        f"UserKnownHostsFile={folder}/known_hosts",
        "StrictHostKeyChecking=accept-new",
        "BatchMode=yes",
    ]
    words = [f"-o{option}" for option in (*options, "ConnectTimeout=60", "IdentitiesOnly=yes")]
    return [
        "ssh",
        "-F",
        "none",
        "-T",
        "-p",
        str(port),
        "-i",
        folder / "id_ed25519",
        *words,
        f"{user}@127.0.0.1",
    ]


def wait_for_boot(folder, port, other_than=""):
    """Returns the id of the boot, once the guest has finished one."""
    ask = "systemctl is-system-running --wait | grep -qE 'running|degraded'"
    ask += " && cat /proc/sys/kernel/random/boot_id"
    deadline = time.monotonic() + 420
    while time.monotonic() < deadline:
        answer = subprocess.run(
            ["timeout", "120", *ssh(folder, port, "root"), ask],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        if answer.stdout.strip() not in ("", other_than):
            return answer.stdout.strip()
        time.sleep(3)
    raise Refusal(f"The guest at port {port} did not finish its boot. Its console is in {folder}.")


def _up(folder):
    base = get_image()
    folder.mkdir(parents=True, mode=0o700)
    for key in base.glob("id_ed25519*"):
        shutil.copy(key, folder)
    ports = {name: free_port() for name in ADDRESSES}
    ends = [free_port(socket.SOCK_DGRAM) for _ in ADDRESSES]
    for number, name in enumerate(ADDRESSES):
        # The private network is one cable, whose ends are two ports on loopback.
        cable = f"socket,localaddr=127.0.0.1:{ends[number]},udp=127.0.0.1:{ends[1 - number]}"
        options = ["-nic", f"{cable},model=virtio-net-pci,mac=52:54:00:00:00:1{number}"]
        for spare in range(_SPARE_DISKS if name == "node0" else 0):
            with (folder / f"spare{spare}.img").open("wb") as disk:
                disk.truncate(2**29)
            options += ["-drive", f"file={disk.name},format=raw,if=virtio,cache=unsafe"]
        start(folder, name, base, ports[name], *options)
    for port in ports.values():
        wait_for_boot(folder, port)
    hosts = {name: {"ansible_host": "127.0.0.1", "ansible_port": port} for name, port in ports.items()}
    known_hosts = shlex.quote(f'UserKnownHostsFile="{folder}/known_hosts"')
    variables = {
        "ansible_user": "admin",
        "ansible_ssh_private_key_file": str(folder / "id_ed25519"),
        "ansible_ssh_common_args": f"-o {known_hosts} -o IdentitiesOnly=yes",
        "ansible_ssh_args": "-o ControlMaster=auto -o ControlPersist=600 -o ServerAliveInterval=30",
        "ansible_timeout": 60,
        "slurm_network": NETWORK,
        # Keeps the guests from calling public time servers.
        "slurm_time_servers": ["node0"],
    }
    inventory = {
        "slurm_controller": {"hosts": {"node0": hosts["node0"]}},
        "slurm_login": {"hosts": {"node0": hosts["node0"]}},
        "slurm_compute": {"hosts": hosts},
        "all": {"vars": variables},
    }
    (folder / "inventory.yml").write_text(yaml.safe_dump(inventory))
    print(folder / "inventory.yml")


def down(folder):
    for pid_file in folder.glob("*.pid"):
        command = Path("/proc", pid_file.read_text().strip(), "cmdline")
        # After a reboot of this machine, the id may be another program's.
        if command.exists() and bytes(pid_file) in command.read_bytes():
            os.kill(int(command.parent.name), signal.SIGKILL)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    try:
        {"up": _up, "down": down}[sys.argv[1]](state_folder(os.environ["SLURMWRIGHT_LAB"]))
    except Refusal as refusal:
        sys.exit(str(refusal))
