"""Tries SPANK plugins in srun, with no controller."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from pathlib import Path

from ansible.module_utils._slurmwright.system import run


def srun_help(plugstack: Path, prefix: Sequence[str] = ()) -> str:
    """It lists the plugins' options too. Raises Failed if a required plugin does not load."""
    with tempfile.TemporaryDirectory() as scratch:
        conf = Path(scratch, "slurm.conf")
        conf.write_text(f"ClusterName=trial\nSlurmctldHost=localhost\nPlugStackConfig={plugstack}\n")
        return run(*prefix, "srun", "--help", env={"SLURM_CONF": str(conf)})
