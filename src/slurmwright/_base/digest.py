"""A short checksum of plain data."""

import hashlib
import json
from typing import Any


def digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:16]
