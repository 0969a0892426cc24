"""One lab host: a container that boots systemd, answers SSH and has fake GPUs."""

import json
import os
import re
import time
from dataclasses import asdict, dataclass, field
from importlib import resources
from pathlib import Path
from typing import Any

import docker
from docker.models.containers import Container

from slurmwright._base.faults import Refusal
from slurmwright._lab import fake_gpus
from slurmwright._slurm import gpu_generations
from slurmwright._slurm.cards import Card

LAB_LABEL = "slurmwright.lab"
_FUSE = "c 10:229 rwm"
_HOST_LABEL = "slurmwright.host"
_NVIDIA_MAJOR = 195
# Linux sets these aside for local use, so no driver answers them.
_SPARE_MAJORS = range(120, 128)
MOST_GPUS = 16
# The endings of the volumes' names, and where every host mounts them.
SHARED = {"": "/home", "-software": "/opt/software"}


@dataclass(frozen=True)
class Machine:
    name: str
    groups: list[str]
    address: str = ""
    # Pairs of a minor number and a product name, in the order of the PCI bus.
    gpus: list[tuple[int, str]] = field(default_factory=list)
    # Without it, the GPUs are only on the PCI bus.
    has_driver: bool = True
    # In place of the system's bare image.
    image: str | None = None

    @classmethod
    def of(cls, container: Container) -> "Machine":
        return cls(**json.loads(container.labels[_HOST_LABEL]))


def create(
    client: docker.DockerClient,
    machine: Machine,
    lab: str,
    image: str,
    cache: Path,
    public_key: str,
    gpu_libraries: bytes,
) -> Container:
    """The lab's network and volumes are named after `lab`."""
    major, mig_major = _free_majors()[:2]
    mig_devices = fake_gpus.mig_devices(machine.gpus)
    devices = [(major, minor) for minor in range(MOST_GPUS)]
    devices += [(mig_major, minor) for minor in mig_devices.values()]
    cache.mkdir(parents=True, exist_ok=True)
    options: dict[str, Any] = {
        "name": f"{lab}-{machine.name}",
        "hostname": machine.name,
        "labels": {LAB_LABEL: lab, _HOST_LABEL: json.dumps(asdict(machine))},
        "environment": {"container": "docker"},
        "tty": True,
        "stop_signal": "SIGRTMIN+3",
        # How a host reboots: see files/lab-boot.
        "restart_policy": {"Name": "on-failure"},
        "cgroupns": "private",
        "tmpfs": {"/run": "exec", "/run/lock": ""},
        "volumes": [
            *(f"{lab}{suffix}:{path}" for suffix, path in SHARED.items()),
            f"{cache}:/var/cache/apt/archives",
        ],
        # Enough for systemd and Slurm's cgroups. Privileged mode would hand over the machine's devices.
        "cap_add": ["SYS_ADMIN", "SYS_NICE", "SYS_PTRACE", "SYS_RESOURCE", "NET_ADMIN"],
        "security_opt": ["seccomp=unconfined", "apparmor=unconfined"],
        # One rule a device: under a wildcard, cgroup v1 silently ignores Slurm's denials.
        "device_cgroup_rules": [f"c {kind}:{minor} rwm" for kind, minor in devices] + [_FUSE],
        "network": lab,
        "networking_config": {
            lab: client.api.create_endpoint_config(ipv4_address=machine.address, aliases=[machine.name])
        },
    }
    if not _may_raise_limits():
        options["cap_add"].remove("SYS_RESOURCE")
    container = client.containers.create(image, ["/usr/local/sbin/lab-boot"], **options)
    files = {
        "usr/local/sbin/lab-boot": (shipped("lab-boot"), 0o755),
        "usr/local/sbin/lab-kernel-log": (shipped("lab-kernel-log"), 0o755),
        "etc/lab/authorized_keys": (public_key, 0o644),
        "etc/lab/gpu-major": (f"{major}\n", 0o644),
        "etc/lab/mig-major": (f"{mig_major}\n", 0o644),
        "etc/lab/mig-minors": ("".join(f"{path} {minor}\n" for path, minor in mig_devices.items()), 0o644),
        "etc/lab/gpus": ("".join(f"{minor} {name}\n" for minor, name in machine.gpus), 0o644),
    }
    for slot, (_, name) in enumerate(machine.gpus, 1):
        identity = {"vendor": "0x10de", "class": "0x030200", "device": f"{_pci_id(name):#06x}"}
        identity["local_cpulist"] = f"0-{(os.cpu_count() or 1) - 1}"
        files |= {
            f"etc/lab/pci/0000:{slot:02x}:00.0/{key}": (f"{text}\n", 0o644) for key, text in identity.items()
        }
    if machine.gpus and machine.has_driver:
        files["etc/lab/has-driver"] = ("", 0o644)
    container.put_archive("/", fake_gpus.archive(files))
    container.put_archive("/opt", gpu_libraries)
    return container


def _pci_id(product: str) -> int:
    """An id of the card's generation."""
    generation = gpu_generations.of_type(Card(0, product).model) or gpu_generations.AMPERE
    return next(start for start, own in gpu_generations.FIRST_PCI_IDS.items() if own is generation) + 1


def _free_majors() -> list[int]:
    """On a machine with NVIDIA's driver, its major number would open the real card."""
    used = {int(number) for number in re.findall(r"(?m)^\s*(\d+) ", Path("/proc/devices").read_text())}
    return [major for major in (_NVIDIA_MAJOR, *_SPARE_MAJORS) if major not in used]


def _may_raise_limits() -> bool:
    """Unlimited locked memory needs CAP_SYS_RESOURCE, which a sandboxed machine may not have to give."""
    bounding_set = re.search(r"CapBnd:\s*(\w+)", Path("/proc/self/status").read_text())
    return bounding_set is not None and bool(int(bounding_set[1], 16) >> 24 & 1)


def shipped(name: str) -> str:
    return (resources.files(__package__) / "files" / name).read_text()


def wait_for_ssh(container: Container) -> str:
    """Returns the host's public SSH key."""
    # Until the boot is over, PAM lets only root log in.
    ready = "systemctl -q is-active systemd-user-sessions.service && [ ! -e /run/nologin ]"
    ready += " && ss -Hltn 'sport = :22' | grep -q . && cut -d' ' -f1,2 /etc/ssh/ssh_host_ed25519_key.pub"
    deadline = time.monotonic() + 120
    while time.monotonic() < deadline:
        container.reload()
        if container.status != "running":
            break
        result = container.exec_run(["sh", "-c", ready])
        if result.exit_code == 0 and isinstance(result.output, bytes):
            return result.output.decode().strip()
        time.sleep(0.3)
    log = container.logs(tail=15).decode(errors="replace")
    raise Refusal(f"The container {container.name} did not boot. Its last words:\n{log}")
