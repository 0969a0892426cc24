"""Every feature. Their keys in slurm.conf and their parts of the users' guide come in this order."""

from collections.abc import Iterable
from importlib import import_module
from typing import Any

from slurmwright._cluster.feature import Feature, Plan

_NAMES = (
    # First among the refusals, since a wrong clock causes other faults.
    "clocks",
    "take_over",
    "users",
    "people",
    "host_names",
    "munge",
    "packages",
    "extra_packages",
    "tarballs",
    "upgrade",
    "firewall",
    "confinement",
    "accounting",
    "reservations",
    "storage",
    "login",
    "notebook",
    "mail",
    "job_folders",
    "downloads",
    "software",
    "gpu_driver",
    "mig",
    "containers",
    "backup",
    "health",
    "auto_repair",
    "monitoring",
    "reports",
    "burn_in",
    "topology",
    "site_files",
    "site_roles",
)
FEATURES: tuple[Feature, ...] = tuple(
    import_module(f"slurmwright._features.{name}.plan").FEATURE for name in _NAMES
)


def joined(plans: Iterable[Plan]) -> dict[str, Any]:
    return {key: value for plan in plans for key, value in plan.items()}
