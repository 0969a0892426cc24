"""Runs a tiny kernel through CUDA's driver API, which needs no toolkit.

The test job gets this file on its standard input, so it imports only the standard library.
"""

from __future__ import annotations

import ctypes
import errno
import json
import multiprocessing
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p
from pathlib import Path
from typing import Any

THREADS = 256
# The driver compiles this for any card from Kepler on. `squares` writes each thread's number squared.
_PTX = """
.version 6.0
.target sm_30
.address_size 64
.visible .entry squares(.param .u64 out) {
    .reg .b32 %number, %square;
    .reg .b64 %base, %offset;
    ld.param.u64 %base, [out];
    cvta.to.global.u64 %base, %base;
    mov.u32 %number, %tid.x;
    mul.lo.u32 %square, %number, %number;
    mul.wide.u32 %offset, %number, 4;
    add.u64 %base, %base, %offset;
    st.global.u32 [%base], %square;
    ret;
}
"""
_ADVICE = {
    46: "Another process holds the card, or its compute mode forbids this",
    221: "Install the driver's PTX compiler, libnvidia-ptxjitcompiler",
    802: "On a board with NVSwitch, Fabric Manager must run at the driver's version: "
    "see systemctl status nvidia-fabricmanager",
    803: "The driver's library and its kernel module differ. Reboot the node",
    999: "Check that the module nvidia-uvm is loaded, and look for an Xid in journalctl -k",
}

Result = dict[str, Any]


class CudaError(Exception):
    pass


class Driver:
    def __init__(self) -> None:
        try:
            self._library = ctypes.CDLL("libcuda.so.1")
        except OSError as error:
            raise CudaError(f"{error}. Install the driver's CUDA library") from None
        self.call("cuInit", 0)

    def call(self, function: str, *arguments: object) -> None:
        if code := getattr(self._library, function)(*arguments):
            name = c_char_p()
            self._library.cuGetErrorName(code, byref(name))
            known_as = f" ({name.value.decode()})" if name.value else ""
            advice = f". {_ADVICE[code]}" if code in _ADVICE else ""
            raise CudaError(f"{function} answers {code}{known_as}{advice}")

    def count(self) -> int:
        count = c_int()
        self.call("cuDeviceGetCount", byref(count))
        return count.value


class Gpu:
    def __init__(self, driver: Driver, ordinal: int = 0) -> None:
        self.driver, self._context = driver, c_void_p()
        device, name, uuid = c_int(), ctypes.create_string_buffer(128), ctypes.create_string_buffer(16)
        driver.call("cuDeviceGet", byref(device), ordinal)
        driver.call("cuDeviceGetName", name, len(name), device)
        driver.call("cuDeviceGetUuid_v2", uuid, device)
        driver.call("cuDevicePrimaryCtxRetain", byref(self._context), device)
        self.name, self.uuid = name.value.decode(), uuid.raw.hex()

    def call(self, function: str, *arguments: object) -> None:
        self.driver.call("cuCtxSetCurrent", self._context)
        self.driver.call(function, *arguments)

    def allocate(self, words: int) -> c_uint64:
        address = c_uint64()
        self.call("cuMemAlloc_v2", byref(address), c_size_t(4 * words))
        return address

    def read(self, address: c_uint64, words: int) -> memoryview:
        copy = ctypes.create_string_buffer(4 * words)
        self.call("cuMemcpyDtoH_v2", copy, address, c_size_t(len(copy)))
        return memoryview(copy.raw)

    def load(self, ptx: str, name: str) -> c_void_p:
        module, kernel = c_void_p(), c_void_p()
        self.call("cuModuleLoadData", byref(module), ptx.encode())
        self.call("cuModuleGetFunction", byref(kernel), module, name.encode())
        return kernel

    def launch(self, kernel: c_void_p, blocks: int, *arguments: c_uint64 | c_uint) -> None:
        pointers = (c_void_p * len(arguments))(*map(ctypes.addressof, arguments))
        self.call("cuLaunchKernel", kernel, blocks, 1, 1, THREADS, 1, 1, 0, None, pointers, None)
        self.call("cuCtxSynchronize")


def prove() -> Result:
    gpu = Gpu(Driver())
    out = gpu.allocate(THREADS)
    gpu.launch(gpu.load(_PTX, "squares"), 1, out)
    if gpu.read(out, THREADS).cast("I").tolist() != [number**2 for number in range(THREADS)]:
        raise CudaError("the kernel computed a wrong result")
    return {"name": gpu.name, "uuid": gpu.uuid}


def count() -> Result:
    return {"count": Driver().count()}


def start(work: Callable[[], Result], visible: str | None) -> Callable[[], Result]:
    """Does the work in a new process, since one process can use only one MIG slice.

    `visible` is its CUDA_VISIBLE_DEVICES. The function that comes back waits for the result, or an "error".
    """

    def in_child() -> None:
        os.environ.update({} if visible is None else {"CUDA_VISIBLE_DEVICES": visible})
        # The compiled kernel would be kept in the user's home.
        os.environ["CUDA_CACHE_DISABLE"] = "1"
        try:
            sender.send(work())
        except CudaError as error:
            sender.send({"error": str(error)})

    def wait() -> Result:
        with suppress(EOFError):
            result: Result = receiver.recv()
            child.join()
            return result
        child.join()
        return {"error": f"the process that used CUDA ended with status {child.exitcode}"}

    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=in_child)
    child.start()
    sender.close()
    return wait


def _devices() -> list[Path]:
    return [*Path("/dev").glob("nvidia[0-9]*"), *Path("/dev/nvidia-caps").glob("*")]


def _forbidden_devices() -> Iterator[str]:
    """Those that the job's cgroup keeps it from. A file's mode gives another error."""
    for path in _devices():
        try:
            os.close(os.open(path, os.O_RDONLY))
        except OSError as error:
            if error.errno == errno.EPERM:
                yield str(path)


def _own_gpus(count: int) -> list[str]:
    """Each as CUDA_VISIBLE_DEVICES takes it."""
    visible = (os.environ.get("CUDA_VISIBLE_DEVICES") or ",".join(map(str, range(count)))).split(",")
    slices = [device for device in visible if device.startswith("MIG-")]
    if len(slices) in (0, len(visible)):
        return visible
    # Beside slices, a number does not lead to a whole card.
    listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, check=True).stdout
    whole = re.findall(r"(?m)^GPU \d+: (?!.*Display).*\(UUID: (\S+)\)\n(?! +MIG)", listing)
    return whole[: len(visible) - len(slices)] + slices


def main(task: str) -> None:
    """In a job. The task is `count` for what CUDA shows, or `prove` for a kernel on each GPU."""
    given = list(filter(None, os.environ.get("SLURM_STEP_GPUS", "").split(",")))
    report: Result = {"node": os.environ["SLURMD_NODENAME"], "given": len(given), "results": []}
    report["forbidden"] = sorted(_forbidden_devices())
    # Other makers' GPUs have no CUDA.
    if _devices() and task == "count":
        report["results"] = [start(count, None)()]
    elif _devices():
        report["results"] = [start(prove, device)() for device in _own_gpus(len(given))]
    print(json.dumps(report))


if __name__ == "__main__":
    main(sys.argv[1])
