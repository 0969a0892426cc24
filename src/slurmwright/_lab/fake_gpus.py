"""The lab's GPUs: the libraries that fake them, their devices, and the values that `lab gpu` sets."""

import io
import re
import tarfile
from importlib import resources
from pathlib import Path
from typing import NamedTuple

import docker

from slurmwright._base.digest import digest
from slurmwright._base.faults import Refusal, did_you_mean
from slurmwright._lab import shell

_LASTING, _PASSING = "/etc/lab/gpu", "/run/lab/gpu"
_FALLEN_OFF_THE_BUS = 79
_MIG_SLOTS = 8


class Key(NamedTuple):
    # A reset of the card or a reboot clears what is in the passing folder.
    folder: str
    highest: int
    meaning: str


KEYS = {
    "utilization": Key(_LASTING, 100, "percent, by the job that holds the card"),
    "xid": Key(_PASSING, 999, "logs this Xid as the kernel would; with 79, the card is lost until a reboot"),
    "cuda_error": Key(_LASTING, 999, "what CUDA answers when it starts"),
    "remap_pending": Key(_PASSING, 1, "a row waits to be remapped, until a reset"),
    "remap_failure": Key(_LASTING, 1, "a row could not be remapped"),
    "ecc_errors": Key(_PASSING, 10**6, "uncorrected errors, until a reset"),
    "fabric_pending": Key(_LASTING, 1, "the NVLink fabric is not ready"),
    "wrong_results": Key(_LASTING, 1, "kernels compute a wrong value"),
    "slower_by": Key(_LASTING, 1000, "percent more time for the burn-in's load"),
    "near_cpus": Key(_LASTING, 1024, "the card is near only the first so many CPUs"),
}


@shell.in_turn()
def libraries(client: docker.DockerClient, base: str, network: str, cache: Path) -> bytes:
    """A tar archive to unpack in /opt. `base` is a Debian image."""
    folder = resources.files(__package__) / "files/fake_gpu"
    sources = {f"source/{file.name}": (file.read_text(), 0o755) for file in folder.iterdir()}
    kept = cache / f"fake-gpu-{digest([base, sorted(sources.items())])[:12]}.tar"
    if not kept.exists():
        shell.say("Compiling the fake GPUs' libraries, and fetching Debian's nvidia-smi, once...")
        container = client.containers.create(base, ["/source/compile"], network=network)
        try:
            container.put_archive("/", archive(sources))
            container.start()
            if container.wait()["StatusCode"]:
                raise Refusal(f"That failed:\n{container.logs(tail=15).decode(errors='replace')}")
            content = b"".join(container.get_archive("/opt/lab")[0])
        finally:
            container.remove(force=True)
        cache.mkdir(parents=True, exist_ok=True)
        kept.with_suffix(".new").write_bytes(content)
        kept.with_suffix(".new").rename(kept)
    return kept.read_bytes()


def archive(files: dict[str, tuple[str, int]]) -> bytes:
    """Each file has its text and its mode."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as packed:
        for path, (text, mode) in files.items():
            entry = tarfile.TarInfo(path)
            entry.size, entry.mode = len(text.encode()), mode
            packed.addfile(entry, io.BytesIO(text.encode()))
    return buffer.getvalue()


def mig_devices(gpus: list[tuple[int, str]]) -> dict[str, int]:
    """The lines of /proc/driver/nvidia-caps/mig-minors, for every instance that the cards could have."""
    return {
        f"gpu{minor}/gi{instance}/{part}access": 3 + 135 * minor + 9 * instance + offset
        for minor, product in gpus
        if re.search("[AH]100", product)
        for instance in range(1, _MIG_SLOTS + 1)
        for offset, part in enumerate(("", "ci0/"))
    }


def script_to_set(minor: int, bus: int, settings: list[str]) -> str:
    """A shell script for the card's host. Each setting is KEY=VALUE."""
    lines = [f"mkdir -p {_LASTING}/{minor} {_PASSING}/{minor}"]
    for key, number in map(_read_setting, settings):
        if key == "near_cpus":
            last = number - 1 if number else "$(($(nproc --all) - 1))"
            lines.append(f"echo 0-{last} >/etc/lab/pci/0000:{bus:02x}:00.0/local_cpulist")
        if key != "xid":
            lines.append(f"echo {number} >{KEYS[key].folder}/{minor}/{key}")
        elif number:
            message = f"NVRM: Xid (PCI:0000:{bus:02x}:00): {number}, set with slurmwright lab gpu"
            lines.append(f"/usr/local/sbin/lab-kernel-log '{message}'")
        if key == "xid" and number in (0, _FALLEN_OFF_THE_BUS):
            lines.append(f"echo {int(bool(number))} >{_PASSING}/{minor}/lost")
    return " && ".join(lines)


def _read_setting(setting: str) -> tuple[str, int]:
    key, _, text = setting.lower().partition("=")
    if key not in KEYS:
        raise Refusal(f"A fake GPU has no value {key!r}. {did_you_mean(key, KEYS)}It has {', '.join(KEYS)}.")
    number = {"true": "1", "yes": "1", "false": "0", "no": "0"}.get(text, text.removesuffix("%"))
    if not re.fullmatch(r"[0-9]{1,7}", number) or int(number) > KEYS[key].highest:
        raise Refusal(f"{setting!r}: write {key}=NUMBER, from 0 to {KEYS[key].highest}.")
    return key, int(number)
