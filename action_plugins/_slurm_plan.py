"""Checks the inventory and the hosts, and plans the run. See slurmwright._ansible.planning."""

import site
from pathlib import Path

# A checkout works with ansible-core alone, without installing the package.
site.addsitedir(str(Path(__file__).resolve().parents[1] / "src"))

from slurmwright._ansible.planning import PlanAction


class ActionModule(PlanAction):
    pass
