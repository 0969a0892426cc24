#!/usr/bin/python3
"""A stand-in for nvidia-smi. It lists the fake GPUs of /etc/lab/gpus in the real program's formats."""

import argparse
import os
import sys
from pathlib import Path
from xml.sax.saxutils import escape

_NOTICE = "FAKE nvidia-smi of the Slurmwright lab: there is no GPU and no driver here."
_DRIVER = "550.163.01"
_MIG_MARK = " [MIG]"


def _visible_gpus() -> list[dict[str, str]]:
    gpus: list[dict[str, str]] = []
    for line in Path("/etc/lab/gpus").read_text().splitlines():
        minor, name = line.split(maxsplit=1)
        if _may_open(f"/dev/nvidia{minor}"):
            gpus.append(
                {
                    "index": str(len(gpus)),
                    "minor": minor,
                    "name": name.removesuffix(_MIG_MARK),
                    "uuid": f"GPU-fa4efa4e-0000-0000-0000-{int(minor):012}",
                    "pci.bus_id": f"00000000:{len(gpus) + 1:02X}:00.0",
                    "driver_version": _DRIVER,
                    "memory.total": "16384 MiB",
                    "mig.mode.current": "Enabled" if name.endswith(_MIG_MARK) else "N/A",
                }
            )
    return gpus


def _may_open(device: str) -> bool:
    """Like the real one, show only what the job's cgroup allows. With no driver, that gives ENXIO."""
    try:
        os.close(os.open(device, os.O_RDWR))
    except OSError as error:
        return not isinstance(error, (PermissionError, FileNotFoundError))
    return True


def _xml(gpus: list[dict[str, str]]) -> str:
    cards = "".join(
        f'\t<gpu id="{gpu["pci.bus_id"]}">\n'
        f"\t\t<product_name>{escape(gpu['name'])}</product_name>\n"
        f"\t\t<mig_mode>\n\t\t\t<current_mig>{gpu['mig.mode.current']}</current_mig>\n\t\t</mig_mode>\n"
        f"\t\t<uuid>{gpu['uuid']}</uuid>\n"
        f"\t\t<minor_number>{gpu['minor']}</minor_number>\n"
        "\t</gpu>\n"
        for gpu in gpus
    )
    return (
        '<?xml version="1.0" ?>\n<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v12.dtd">\n'
        f"<!-- {_NOTICE} -->\n<nvidia_smi_log>\n\t<driver_version>{_DRIVER}</driver_version>\n"
        f"\t<attached_gpus>{len(gpus)}</attached_gpus>\n{cards}</nvidia_smi_log>"
    )


def _csv(gpus: list[dict[str, str]], fields: list[str], style: str) -> int:
    for name in fields:
        if name == "minor" or name not in gpus[0]:
            print(f'Field "{name}" is not a valid field to query.')
            return 2
    if "noheader" not in style:
        print(", ".join(f"{name} [MiB]" if name == "memory.total" else name for name in fields))
    for gpu in gpus:
        row = ", ".join(gpu[name].replace("N/A", "[N/A]") for name in fields)
        print(row.replace(" MiB", "") if "nounits" in style else row)
    return 0


def _main() -> int:
    parser = argparse.ArgumentParser(prog="nvidia-smi", description=_NOTICE)
    parser.add_argument("-L", "--list-gpus", action="store_true")
    parser.add_argument("-q", "--query", action="store_true")
    parser.add_argument("-x", "--xml-format", action="store_true")
    parser.add_argument("-pm", "--persistence-mode")
    parser.add_argument("--query-gpu")
    parser.add_argument("--format", default="csv")
    args = parser.parse_args()
    gpus = _visible_gpus()
    print(_NOTICE, file=sys.stderr)
    if not gpus:
        print("No devices were found")
        return 6
    if args.query_gpu:
        return _csv(gpus, [name.strip() for name in args.query_gpu.split(",")], args.format)
    if args.xml_format:
        print(_xml(gpus))
    else:
        print("\n".join(f"GPU {gpu['index']}: {gpu['name']} (UUID: {gpu['uuid']})" for gpu in gpus))
    return 0


if __name__ == "__main__":
    sys.exit(_main())
