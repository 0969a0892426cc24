"""NVIDIA's GPU generations, and the drivers, CUDA and cuDNN that each can run."""

import bisect
import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Generation:
    name: str
    # Matches the GPU types that Card.type gives.
    types: str
    # The oldest and the newest version, or None while new releases still support it.
    driver: tuple[str, str | None]
    cuda: tuple[str, str | None]
    cudnn: tuple[str, str | None]
    modules: tuple[str, ...]


_CLOSED, _EITHER, _OPEN = ("proprietary",), ("open", "proprietary"), ("open",)

FERMI = Generation(
    "Fermi or older", r"[mc]20[579][05]|gtx[45]\d0\w*", ("0", "390"), ("0", "8.0"), ("0", "0"), _CLOSED
)
KEPLER = Generation(
    "Kepler", r"k\d+\w*|gtx(6[5-9]|7[6-8])0\w*", ("0", "470"), ("5.0", "11.8"), ("0", "8.7"), _CLOSED
)
MAXWELL = Generation(
    "Maxwell", r"m\d+|gtx(750|9\d0)\w*", ("0", "580"), ("6.5", "12.9"), ("0", "9.10"), _CLOSED
)
PASCAL = Generation(
    "Pascal", r"g?p\d+|gtx10\d0\w*|titanxp", ("0", "580"), ("8.0", "12.9"), ("5.0", "9.10"), _CLOSED
)
VOLTA = Generation("Volta", r"g?v100\w*|titanv", ("384", "580"), ("9.0", "12.9"), ("7.0", "9.10"), _CLOSED)
TURING = Generation(
    "Turing",
    r"t\d+|gtx16\d0\w*|rtx20[678]0\w*|rtx[4568]000|titanrtx",
    ("410", None),
    ("10.0", None),
    ("7.3", None),
    _EITHER,
)
AMPERE = Generation("Ampere", r"a\d+g?|rtx30\d0\w*", ("450", None), ("11.0", None), ("8.0", None), _EITHER)
ADA = Generation(
    "Ada", r"l\d+s?|rtx40[5-9]0\w*|rtx\d+ada", ("525", None), ("11.8", None), ("8.6", None), _EITHER
)
HOPPER = Generation("Hopper", r"g?h\d+", ("525", None), ("11.8", None), ("8.6", None), _EITHER)
BLACKWELL = Generation(
    "Blackwell", r"g?b\d+|rtx50[5-9]0\w*|rtxpro\w+", ("570", None), ("12.8", None), ("9.7", None), _OPEN
)
GENERATIONS = (FERMI, KEPLER, MAXWELL, PASCAL, VOLTA, TURING, AMPERE, ADA, HOPPER, BLACKWELL)

# Where each run of PCI device ids starts. Newer cards than we know count as the last.
FIRST_PCI_IDS = {
    **{0x0000: FERMI, 0x0FA0: KEPLER, 0x1040: FERMI, 0x1180: KEPLER, 0x1200: FERMI, 0x1280: KEPLER},
    **{0x1340: MAXWELL, 0x15C0: PASCAL, 0x1600: MAXWELL, 0x1700: PASCAL, 0x1740: MAXWELL, 0x1B00: PASCAL},
    **{0x1D80: VOLTA, 0x1E00: TURING, 0x2080: AMPERE, 0x2180: TURING, 0x2200: AMPERE, 0x2300: HOPPER},
    **{0x2400: AMPERE, 0x2680: ADA, 0x2900: BLACKWELL},
}


def of_pci_id(device: str) -> Generation:
    starts = list(FIRST_PCI_IDS)
    return FIRST_PCI_IDS[starts[bisect.bisect_right(starts, int(device, 16)) - 1]]


def of_type(gpu_type: str) -> Generation | None:
    """None for a name of the admin's own. A suffix, as in v100_32gb, is ignored."""
    model = re.split(r"[_-]", gpu_type.lower())[0]
    return next((generation for generation in GENERATIONS if re.fullmatch(generation.types, model)), None)
