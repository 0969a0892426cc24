"""Faults to plant on a host. Each is a command that plants it, and one that takes it away."""

# Containers share the machine's clock, so this host's Python is made to read it ten minutes ahead.
_HOOK = "/usr/lib/python3/dist-packages/ahead.pth"
CLOCK_AHEAD = (f"echo 'import time; time.time = lambda real=time.time: real() + 600' >{_HOOK}", f"rm {_HOOK}")

ONE_GPU_GONE = ("sed -i.good '/^1 /d' /etc/lab/gpus", "mv /etc/lab/gpus.good /etc/lab/gpus")
# slurmd reads the memory through sysconf(), so a library in front of that halves it.
HALF_THE_MEMORY = (
    "install /home/half-memory.so /usr/local/lib/ && echo /usr/local/lib/half-memory.so >/etc/ld.so.preload",
    "rm /etc/ld.so.preload",
)
HALF_MEMORY_SOURCE = """
#include <unistd.h>
long __sysconf(int);
long sysconf(int name) { return name == _SC_PHYS_PAGES ? __sysconf(name) / 2 : __sysconf(name); }
"""


def nvidia_smi(script):
    return (
        f"printf '#!/bin/sh\\n{script}\\n' | install /dev/stdin /usr/local/bin/nvidia-smi",
        "rm /usr/local/bin/nvidia-smi",
    )


DRIVER_MISMATCH = nvidia_smi("echo Failed to initialize NVML: Driver/library version mismatch; exit 18")
