"""Checks a node's GPUs through nvidia-smi: that all are there, and what each says of its own state."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from ansible.module_utils._slurmwright.gpus import smi
from ansible.module_utils._slurmwright.health.faults import CHECK_SECONDS, Fault, Remedy, how_it_failed
from ansible.module_utils._slurmwright.system import Failed
from ansible.module_utils._slurmwright.typed_dicts.health import ExpectedCard

# nvidia-smi's exit status for a card that has fallen off the bus.
_GPU_IS_LOST = 15
# What it means when the full report has Yes in these places.
_FLAGS = {
    "remapped_rows/remapped_row_failure": ("a row of memory could not be remapped", Remedy.PERSON),
    "remapped_rows/remapped_row_pending": ("a row of memory waits to be remapped", Remedy.RESET),
    "retired_pages/pending_retirement": ("a page of memory waits to be retired", Remedy.RESET),
    "gpu_reset_status/reset_required": ("the driver asks for a reset", Remedy.RESET),
    "gpu_reset_status/drain_and_reset_recommended": ("the driver asks for a reset", Remedy.RESET),
}
_NOTHING = ("", "None", "N/A")


def name_card(bus: str, expected: list[ExpectedCard]) -> str:
    file = next((card["file"] for card in expected if card["bus"] == bus), None)
    return f"{file} ({bus})" if file else f"the GPU at {bus}"


def remedy_for(action: str) -> Remedy:
    """For one of the driver's recovery actions, such as `Drain and Reset` or `Node Reboot Required`."""
    return Remedy.REBOOT if "reboot" in action.lower() else Remedy.RESET


def check_cards(expected: list[ExpectedCard], devices: list[str]) -> list[Fault]:
    try:
        # This comes first, since it makes the device files on a node that has just booted.
        cards = smi.report(CHECK_SECONDS).cards if expected else []
    except Failed as failure:
        remedy = Remedy.REBOOT if failure.status == _GPU_IS_LOST else Remedy.UNKNOWN
        return [Fault(f"nvidia-smi {how_it_failed(failure) or 'fails'}", remedy)]
    except smi.Unreadable as error:
        return [Fault(str(error), Remedy.UNKNOWN)]
    files = [card["file"] for card in expected]
    ours = [card for card in cards if f"/dev/nvidia{card.minor}" in files]
    faults = [
        Fault(f"/dev/nvidia{card.minor} ({card.bus}): {cause}", remedy, card.bus)
        for card in ours
        for cause, remedy in dict.fromkeys(_troubles_of(card))
    ]
    if len(ours) < len(expected):
        faults.append(Fault(f"nvidia-smi shows {len(ours)} of {len(expected)} GPUs", Remedy.UNKNOWN))
    elif missing := [device for device in devices if not Path(device).exists()]:
        faults.append(Fault(f"{missing[0]} is missing", Remedy.UNKNOWN))
    return faults


def check_slices(expected: list[ExpectedCard]) -> list[Fault]:
    wanted = sum(card["slices"] for card in expected)
    try:
        found = sum(len(card.slices) for card in smi.listing(CHECK_SECONDS)) if wanted else 0
    except Failed as failure:
        return [Fault(f"nvidia-smi -L {how_it_failed(failure) or 'fails'}", Remedy.UNKNOWN)]
    return [Fault(f"nvidia-smi shows {found} of {wanted} MIG slices", Remedy.UNKNOWN)] * (found < wanted)


def _troubles_of(card: smi.Card) -> Iterator[tuple[str, Remedy]]:
    yield from (meaning for path, meaning in _FLAGS.items() if card.says(path) == "Yes")
    if errors := _uncorrected_errors(card):
        yield f"uncorrected ECC errors: {errors}", Remedy.RESET
    if (action := card.says("gpu_recovery_action")) not in _NOTHING and "deprecated" not in action:
        yield f"the driver's recovery action is {action}", remedy_for(action)
    state, status = card.says("fabric/state"), card.says("fabric/status")
    if state not in (*_NOTHING, "Not Supported", "Completed"):
        yield f"its NVLink fabric is {state}, so check Fabric Manager", Remedy.PERSON
    elif state == "Completed" and status not in (*_NOTHING, "Success"):
        yield f"its NVLink fabric reports {status}, so check Fabric Manager", Remedy.PERSON


def _uncorrected_errors(card: smi.Card) -> int:
    """Since the last reset. Cards up to Volta have one total, and later ones a count for each memory."""
    counts = [
        count.text or ""
        for count in card.element.iterfind("ecc_errors/volatile/*")
        if "uncorrectable" in count.tag
    ]
    counts.append(card.says("ecc_errors/volatile/double_bit/total"))
    return sum(int(count) for count in counts if count.strip().isdecimal())
