"""Loads each of a node's GPUs, and times an NCCL all-reduce among them."""

from __future__ import annotations

import ctypes
import statistics
import struct
import time
from ctypes import c_size_t, c_uint, c_void_p
from functools import partial

from ansible.module_utils._slurmwright.gpus import cuda
from ansible.module_utils._slurmwright.gpus.cuda import THREADS, CudaError, Driver, Gpu, Result

_BLOCKS = 2048
_ROUNDS = 2**20
_ROUNDS_A_TURN = 32
# `count_up` adds 1 to a float in each round, by a multiply-add that the compiler cannot fold.
_PTX = f"""
.version 6.0
.target sm_30
.address_size 64
.visible .entry count_up(.param .u64 out, .param .u32 rounds) {{
    .reg .pred %goes_on;
    .reg .b32 %left, %block, %size, %number;
    .reg .f32 %sum, %one;
    .reg .b64 %base, %offset;
    ld.param.u32 %left, [rounds];
    min.u32 %size, %left, 1;
    cvt.rn.f32.u32 %one, %size;
    mov.f32 %sum, 0f00000000;
turn:
    {"fma.rn.f32 %sum, %sum, %one, %one; " * _ROUNDS_A_TURN}
    sub.u32 %left, %left, {_ROUNDS_A_TURN};
    setp.ne.u32 %goes_on, %left, 0;
    @%goes_on bra turn;
    mov.u32 %block, %ctaid.x;
    mov.u32 %size, %ntid.x;
    mov.u32 %number, %tid.x;
    mad.lo.u32 %number, %block, %size, %number;
    ld.param.u64 %base, [out];
    cvta.to.global.u64 %base, %base;
    mul.wide.u32 %offset, %number, 4;
    add.u64 %base, %base, %offset;
    st.global.f32 [%base], %sum;
    ret;
}}
"""
# 128 MB on each card, which is enough to fill the links.
_FLOATS = 2**25
_ALL_REDUCES = 20
_NCCL_FLOAT, _NCCL_SUM = 7, 0
_CHECKED_FLOATS = 1024


def load(seconds: float) -> Result:
    gpu = Gpu(Driver())
    kernel, words = gpu.load(_PTX, "count_up"), _BLOCKS * THREADS
    out, expected = gpu.allocate(words), struct.pack("f", _ROUNDS) * words
    times: list[float] = []
    deadline = time.monotonic() + seconds
    while not times or time.monotonic() < deadline:
        gpu.call("cuMemsetD32_v2", out, 0, c_size_t(words))
        started = time.monotonic()
        gpu.launch(kernel, _BLOCKS, out, c_uint(_ROUNDS))
        times.append(time.monotonic() - started)
        if gpu.read(out, words).tobytes() != expected:
            raise CudaError("it computed a wrong result under load")
    # Of the second half, when the card is hot.
    return {
        "name": gpu.name,
        "speed": 2 * _ROUNDS * words / statistics.median(times[len(times) // 2 :]) / 1e9,
    }


def open_nccl(library: str) -> ctypes.CDLL:
    try:
        nccl = ctypes.CDLL(library)
    except OSError as error:
        raise CudaError(str(error)) from None
    nccl.ncclGetErrorString.restype = ctypes.c_char_p
    return nccl


def all_reduce(library: str) -> Result:
    """Its speed is the bus bandwidth in GB/s, as NVIDIA's nccl-tests define it."""
    driver, nccl = Driver(), open_nccl(library)

    def call(function: str, *arguments: object) -> None:
        if code := getattr(nccl, function)(*arguments):
            raise CudaError(f"{function} fails: {nccl.ncclGetErrorString(code).decode()}")

    gpus = [Gpu(driver, ordinal) for ordinal in range(driver.count())]
    buffers = [(gpu.allocate(_FLOATS), gpu.allocate(_FLOATS)) for gpu in gpus]
    for gpu, (ones, _) in zip(gpus, buffers):
        gpu.call("cuMemsetD32_v2", ones, c_uint.from_buffer_copy(struct.pack("f", 1)), c_size_t(_FLOATS))
        gpu.call("cuCtxSynchronize")
    communicators = (c_void_p * len(gpus))()
    call("ncclCommInitAll", communicators, len(gpus), None)
    times = []
    for _ in range(_ALL_REDUCES):
        started = time.monotonic()
        call("ncclGroupStart")
        for (ones, sums), own in zip(buffers, communicators):
            call("ncclAllReduce", ones, sums, c_size_t(_FLOATS), _NCCL_FLOAT, _NCCL_SUM, c_void_p(own), None)
        call("ncclGroupEnd")
        for gpu in gpus:
            gpu.call("cuCtxSynchronize")
        times.append(time.monotonic() - started)
    for gpu, (_, sums) in zip(gpus, buffers):
        if set(gpu.read(sums, _CHECKED_FLOATS).cast("f").tolist()) != {len(gpus)}:
            raise CudaError("it gave a wrong sum")
    moved = 4 * _FLOATS * 2 * (len(gpus) - 1) / len(gpus)
    return {"name": f"{len(gpus)} x {gpus[0].name}", "speed": moved / statistics.median(times) / 1e9}


def burn_in(devices: dict[str, str], whole: list[str], seconds: float, library: str) -> dict[str, Result]:
    """Both hold UUIDs: `devices` of every GPU, by its label, and `whole` of those that are no MIG slices."""
    loads = {label: cuda.start(partial(load, seconds), uuid) for label, uuid in devices.items()}
    results = {label: wait() for label, wait in loads.items()}
    if len(whole) > 1:
        results["all-reduce"] = cuda.start(partial(all_reduce, library), ",".join(whole))()
    return results
