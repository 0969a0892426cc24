"""The munge key, if the inventory supplies it."""

import base64
import binascii
from dataclasses import dataclass, field
from typing import Any

from slurmwright._base import values
from slurmwright._base.inventory import Variables


@dataclass(frozen=True)
class Munge:
    key: bytes | None = field(repr=False)
    is_new_cluster: bool


def read_munge(variables: Variables) -> Munge:
    setting = variables.of_cluster
    return Munge(
        setting("slurm_munge_key", _munge_key, None), setting("slurm_new_cluster", values.truth, False)
    )


def _munge_key(value: Any) -> bytes:
    try:
        key = (
            value
            if isinstance(value, bytes)
            else base64.b64decode("".join(str(value).split()), validate=True)
        )
    except (binascii.Error, ValueError):
        key = b""
    if not 32 <= len(key) <= 1024:
        raise values.BadValue(
            "it is not the base64 form of a key of 32 to 1024 bytes",
            "Make one: head -c 128 /dev/urandom | base64 | ansible-vault encrypt_string",
        )
    return key
