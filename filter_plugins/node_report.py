"""The filter that sums up a run's test jobs. The work is done in slurmwright._cluster.node_report."""

import site
from pathlib import Path
from typing import Any

# A checkout works with ansible-core alone, without installing the package.
site.addsitedir(str(Path(__file__).resolve().parents[1] / "src"))

from slurmwright._cluster.node_report import report_nodes


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"_report_nodes": report_nodes}
