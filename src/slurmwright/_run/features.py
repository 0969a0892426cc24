"""Every feature. Their keys in slurm.conf and their parts of the users' guide come in this order."""

from collections.abc import Iterable
from typing import Any

from slurmwright._cluster.feature import Plan
from slurmwright._features.accounting.plan import FEATURE as ACCOUNTING
from slurmwright._features.backup.plan import FEATURE as BACKUP
from slurmwright._features.clocks.plan import FEATURE as CLOCKS
from slurmwright._features.confinement.plan import FEATURE as CONFINEMENT
from slurmwright._features.containers.plan import FEATURE as CONTAINERS
from slurmwright._features.downloads.plan import FEATURE as DOWNLOADS
from slurmwright._features.firewall.plan import FEATURE as FIREWALL
from slurmwright._features.gpu_driver.plan import FEATURE as GPU_DRIVER
from slurmwright._features.health.plan import FEATURE as HEALTH
from slurmwright._features.host_names.plan import FEATURE as HOST_NAMES
from slurmwright._features.job_folders.plan import FEATURE as JOB_FOLDERS
from slurmwright._features.login.plan import FEATURE as LOGIN
from slurmwright._features.munge.plan import FEATURE as MUNGE
from slurmwright._features.packages.plan import FEATURE as PACKAGES
from slurmwright._features.reservations.plan import FEATURE as RESERVATIONS
from slurmwright._features.site_files.plan import FEATURE as SITE_FILES
from slurmwright._features.software.plan import FEATURE as SOFTWARE
from slurmwright._features.storage.plan import FEATURE as STORAGE
from slurmwright._features.users.plan import FEATURE as USERS

FEATURES = (
    USERS,
    HOST_NAMES,
    MUNGE,
    PACKAGES,
    FIREWALL,
    CONFINEMENT,
    CLOCKS,
    ACCOUNTING,
    RESERVATIONS,
    STORAGE,
    LOGIN,
    JOB_FOLDERS,
    DOWNLOADS,
    SOFTWARE,
    GPU_DRIVER,
    CONTAINERS,
    BACKUP,
    HEALTH,
    SITE_FILES,
)


def joined(plans: Iterable[Plan]) -> dict[str, Any]:
    return {key: value for plan in plans for key, value in plan.items()}
