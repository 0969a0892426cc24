"""Tells the cluster's munge key from the one that the package makes, and from the one that munged holds."""

from __future__ import annotations

import base64
import hashlib
import hmac
import json
import os
from pathlib import Path

from ansible.module_utils._slurmwright.files import write_atomically
from ansible.module_utils._slurmwright.system import STATE, Failed, read_text, run

KEY = Path("/etc/munge/munge.key")
MARK = STATE / "munge-key.json"
ROTATION = KEY.parent / "rotation"
_KEY_BYTES = 128


def new_key() -> bytes:
    return os.urandom(_KEY_BYTES)


def install(key: bytes) -> None:
    if not KEY.is_file() or KEY.is_symlink() or KEY.read_bytes() != key:
        write_atomically(KEY, key, 0o400, "munge")
    write_atomically(MARK, mark_for(key).encode(), 0o600)


def fingerprint(key: bytes) -> str:
    return hashlib.sha256(b"slurmwright munge key\0" + key).hexdigest()[:16]


def mark_for(key: bytes) -> str:
    return json.dumps({"format": 1, "fingerprint": fingerprint(key)}) + "\n"


def held_fingerprint(is_in_use: bool = False) -> str | None:
    """The key's fingerprint, if it is the key that we installed, or a hand-built cluster's."""
    key = KEY.read_bytes() if KEY.is_file() else b""
    return fingerprint(key) if key and (is_in_use or read_text(MARK) == mark_for(key)) else None


def munged_holds_key() -> bool | None:
    """Whether munged signs with the key that its file holds now. None if it gives no answer.

    munged reads the file only when it starts. A credential with no cipher is a header of 5 bytes, a
    signature of 32 and the rest, as munge's doc/credential_v3_format.txt describes.
    """
    try:
        made = run(
            "munge", "--no-input", "--cipher=none", "--zip=none", "--mac=sha256", "--ttl=1", timeout=20
        )
    except Failed:
        return None
    credential = base64.b64decode(made.split(":")[1])
    header, signature, rest = credential[:5], credential[5:37], credential[37:]
    signing_key = hashlib.sha1((KEY.read_bytes() if KEY.is_file() else b"") + b"2").digest()
    return hmac.compare_digest(signature, hmac.digest(signing_key, header + rest, "sha256"))
