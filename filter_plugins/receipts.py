"""Filters that let a host skip a role. The work is done in slurmwright._ansible.receipts."""

import site
from pathlib import Path
from typing import Any

# A checkout works with ansible-core alone, without installing the package.
site.addsitedir(str(Path(__file__).resolve().parents[1] / "src"))

from slurmwright._ansible import receipts


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"_receipt": receipts.receipt, "_is_settled": receipts.is_settled}
