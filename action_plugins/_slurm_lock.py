"""Keeps two runs from changing the cluster at once. See slurmwright._ansible.locking."""

import site
from pathlib import Path

# A checkout works with ansible-core alone, without installing the package.
site.addsitedir(str(Path(__file__).resolve().parents[1] / "src"))

from slurmwright._ansible.locking import LockAction


class ActionModule(LockAction):
    pass
