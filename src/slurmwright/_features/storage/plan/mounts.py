"""Plans who serves, mounts and looks after each shared file system."""

from typing import Any

from slurmwright._base.typed_dicts.files import PathToCreate
from slurmwright._base.typed_dicts.probe import FileSystemToProbe, Probe
from slurmwright._base.typed_dicts.storage import (
    DeclaredQuotas,
    Export,
    FstabLine,
    KeptFileSystem,
    QuotaLimits,
)
from slurmwright._cluster import path_checks
from slurmwright._cluster.feature import Run
from slurmwright._cluster.site import Site
from slurmwright._features.storage.quotas import Quota, Quotas
from slurmwright._features.storage.settings import FileSystem, is_within, sites_own_mounts

# With nofail, the boot does not wait. roles/mounts keeps trying after it.
_AT_BOOT = ["nofail", "_netdev", "x-systemd.mount-timeout=60"]
_WITH_FOLDERS = ("home", "project", "scratch")


def what_to_probe(site: Site) -> list[FileSystemToProbe]:
    return [
        {"path": s.path, "server": s.server, "folder": s.folder, "quotas": s.quota_kinds}
        for s in site.storage
    ]


def served_by(site: Site, host: str) -> list[FileSystem]:
    return [system for system in site.storage if system.server == host]


def mount_of(system: FileSystem, host: str, addresses: dict[str, str]) -> FstabLine | None:
    if system.server == host:
        bind: FstabLine = {
            "source": system.folder,
            "path": system.path,
            "type": "none",
            "options": ["bind", "nofail"],
        }
        return bind if system.folder != system.path else None
    if not system.is_ours_to_mount:
        return None
    server = addresses.get(system.server, system.server) if system.server else None
    access = "ro" if system.kind == "datasets" else "rw"
    return {
        "source": system.source or f"{server}:{system.folder}",
        "path": system.path,
        "type": "nfs",
        # The site's come last, and so win.
        "options": [
            *["vers=4"] * (not any("vers=" in option for option in system.options)),
            *(access, "hard", "nosuid", "nodev", *_AT_BOOT, *system.options),
        ],
    }


def mounts_of(site: Site, host: str, addresses: dict[str, str]) -> list[FstabLine]:
    return list(filter(None, (mount_of(system, host, addresses) for system in site.storage)))


def withdrawn_on(site: Site, host: str, probe: Probe, addresses: dict[str, str]) -> list[str]:
    """Our mounts that the inventory no longer asks for."""
    wanted = {mount["path"]: mount["source"] for mount in mounts_of(site, host, addresses)}
    return [path for path, source in probe["storage"]["ours"].items() if wanted.get(path) != source]


def plan_for_all(site: Site) -> dict[str, Any]:
    scratch = next((system.path for system in site.storage if system.kind == "scratch"), None)
    return {
        "homes": [system.path for system in site.storage if system.kind == "home"],
        "scratch": scratch,
    }


def plan_for_host(run: Run, host: str) -> dict[str, Any]:
    site, probe, addresses = run.site, run.survey.probes[host], run.addresses
    mounts, paths = mounts_of(site, host, addresses), probe["storage"]["paths"]
    disks = probe["storage"]["folders"]
    kept = [system for system in site.storage if site.keeper_of(system) == host]
    return {
        "listing": [
            {
                "path": s.path,
                "folder": s.folder if s.server == host else s.path,
                "is_served_here": s.server == host,
                "has_quotas": bool(s.quota_kinds),
            }
            for s in site.storage
        ],
        "mounts": mounts,
        "awaited": [mount["path"] for mount in mounts] + list(sites_own_mounts(site.storage, paths)),
        "withdrawn": withdrawn_on(site, host, probe, addresses),
        "lacks_mounts": any(
            mount["path"] not in paths or not paths[mount["path"]]["source"] for mount in mounts
        ),
        "exports": [
            Export(folder=system.folder, is_read_only=system.kind == "datasets", quotas=system.quota_kinds)
            for system in served_by(site, host)
        ],
        "has_exports": bool(probe["storage"]["exported"]),
        "lacks_quotas": any(
            set(system.quota_kinds).difference(
                disks[system.folder]["quotas"] if system.folder in disks else ()
            )
            for system in served_by(site, host)
        ),
        "served_folders": _served_folders(site, host),
        "kept": [
            _for_keeper(site, system) for system in kept if system.kind in _WITH_FOLDERS or system.quota_kinds
        ],
        "purges": [_purge(site, system) for system in kept if system.purge_days],
    }


def _served_folders(site: Site, host: str) -> list[PathToCreate]:
    """A controller's root is squashed, so the server makes slurmctld's state folder for it."""
    owners, state = {}, site.state_folder
    for system in served_by(site, host):
        owners[system.folder] = "root"
        if is_within(state, system.path):
            owners[system.folder + state.removeprefix(system.path)] = site.slurm_user
    return [{"path": path, "type": "folder", "owner": owner} for path, owner in owners.items()]


def _for_keeper(site: Site, system: FileSystem) -> KeptFileSystem:
    own_groups = {user.name for user in site.accounts.users if user.group == user.name}
    shared = [group for group in site.accounts.groups if group not in own_groups]
    return {
        "name": system.name,
        "kind": system.kind,
        "path": system.path,
        "folder": system.folder,
        "groups": list(dict.fromkeys([*shared, *site.people.rosters, *system.groups])),
        "quotas": {
            "user": _declared_quotas(system.user_quotas),
            "group": _declared_quotas(system.group_quotas),
        },
    }


def _declared_quotas(quotas: Quotas) -> DeclaredQuotas:
    def limits(quota: Quota) -> QuotaLimits:
        return {"megabytes": quota.megabytes, "files": quota.files}

    return {
        "default": limits(quotas.default) if quotas.default else None,
        "by_name": {name: limits(quota) for name, quota in quotas.by_name.items()},
    }


def _purge(site: Site, system: FileSystem) -> dict[str, Any]:
    return {
        "folder": system.path,
        "days": system.purge_days,
        "is_dry_run": system.purge_dry_run,
        "must_be_mounted": system.folder != system.path or not system.server,
        "spared": [
            *path_checks.paths_of_ours(site),
            *(other.path for other in site.storage if other is not system),
        ],
    }
