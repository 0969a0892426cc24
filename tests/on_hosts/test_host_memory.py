"""The memory that jobs can count on."""

import pytest
from ansible.module_utils._slurmwright.hardware import host_memory_mb


@pytest.mark.parametrize(
    ("product", "megabytes"),
    [("NVIDIA GH200 480GB", 480_000), ("NVIDIA GB200", 480_000), ("NVIDIA B200", 576_000)],
)
def test_a_superchips_gpu_memory_is_left_out_but_no_other_memory_without_a_cpu(host, product, megabytes):
    for number, (cpus, size) in enumerate([("0-71", 480_000), ("", 96_000), ("", 0)]):
        folder = f"/sys/devices/system/node/node{number}"
        host.write(f"{folder}/cpulist", f"{cpus}\n")
        host.write(f"{folder}/meminfo", f"Node {number} MemTotal:       {size * 1024} kB\n")
    assert host_memory_mb(576_000, [product]) == megabytes
