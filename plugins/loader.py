"""Hands Ansible one of our plugins. The plugin folders hold links to this file, whose names say which."""

import site
from pathlib import Path

# A checkout works with ansible-core alone, without installing the package.
site.addsitedir(str(Path(__file__).resolve().parents[1] / "src"))

match Path(__file__).stem:
    case "_slurm_guard":
        from slurmwright._ansible.guard import InventoryGuard as InventoryModule
    case "_slurm_filters":
        from slurmwright._ansible.filters import Filters as FilterModule
    case "_slurm_plan":
        from slurmwright._ansible.planning import PlanAction as ActionModule
    case "_slurm_lock":
        from slurmwright._ansible.locking import LockAction as ActionModule
    case "_template":
        from slurmwright._ansible.templates import TemplateLookup as LookupModule
    case "_hosts_with_work":
        from slurmwright._ansible.hosts_with_work import HostsWithWorkLookup as LookupModule
    case "_role_search":
        from slurmwright._ansible.role_search import SearchLookup as LookupModule
