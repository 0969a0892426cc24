"""The first round of checks: everything that the inventory alone can tell."""

import base64
import binascii
import ipaddress
import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from slurmwright._base import values
from slurmwright._base.faults import Report
from slurmwright._base.hostlist import natural_order
from slurmwright._base.inventory import (
    COMPUTE,
    CONTROLLER,
    FILE_SERVER,
    LOGIN,
    Inventory,
    Variables,
    mapping,
    structure,
    words,
    words_like,
)
from slurmwright._base.release import Release
from slurmwright._cluster import members as membership
from slurmwright._cluster import path_checks
from slurmwright._cluster.run_options import Operations, read_operations
from slurmwright._features.accounting import preemption
from slurmwright._features.accounting.settings import Accounting, check_reserved_accounts, read_accounting
from slurmwright._features.backup.settings import Backups, read_backups
from slurmwright._features.containers.settings import Containers, read_containers
from slurmwright._features.downloads.settings import Downloads, read_downloads
from slurmwright._features.gpu_driver.settings import Drivers, read_drivers
from slurmwright._features.health.settings import HealthLimits, read_health_limits
from slurmwright._features.job_folders.settings import JobFolders, read_job_folders
from slurmwright._features.login.settings import Access, read_access
from slurmwright._features.packages.settings import Repository, read_repository
from slurmwright._features.reservations.settings import Reservations, read_reservations
from slurmwright._features.site_files.settings import SiteFiles, check_privacy, read_site_files
from slurmwright._features.software import compatibility
from slurmwright._features.software.settings import Software, read_software
from slurmwright._features.storage.settings import FileSystem, read_storage
from slurmwright._features.users.settings import Accounts, account_id, read_accounts
from slurmwright._slurm import config
from slurmwright._slurm.keys import KeyReader, Settings
from slurmwright._slurm.nodes import DeclaredNode, read_node
from slurmwright._slurm.partitions import Partition, read_partitions

_ID_VARIABLES = ("slurm_uid", "slurm_gid", "slurm_munge_uid", "slurm_munge_gid")


@dataclass(frozen=True)
class Site:
    """What the admin asked for, checked and normalised."""

    name: str
    # The first is the primary, and the others are its backups.
    controllers: list[str]
    logins: list[str]
    nodes: dict[str, DeclaredNode]
    members: list[str]
    partitions: list[Partition]
    config: Settings
    cgroup_config: Settings
    configless: bool
    network: ipaddress.IPv4Network | None
    manage_hosts_file: bool
    may_set_hostname: frozenset[str]
    never_skipped: frozenset[str]
    manage_time: bool
    time_servers: list[str]
    service_ids: dict[str, int | None]
    accounts: Accounts
    is_new: bool
    registration_timeout: int
    test_jobs: bool
    downloads: Downloads
    drivers: Drivers
    software: Software
    operations: Operations
    health: dict[str, HealthLimits]
    accounting: Accounting | None
    reservations: Reservations
    job_folders: JobFolders
    access: Access
    containers: Containers | None
    backups: Backups
    storage: list[FileSystem]
    file_servers: frozenset[str]
    repository: Repository | None
    files: SiteFiles
    takes_over: bool
    with_own_firewall: frozenset[str]
    munge_key: bytes | None = field(repr=False)
    removed: frozenset[str] = frozenset()
    # The listed hosts that this run removes, and that are no nodes.
    dismissed: frozenset[str] = frozenset()

    @property
    def controller(self) -> str:
        return self.controllers[0]

    @property
    def submit_hosts(self) -> list[str]:
        """Where people log in."""
        return self.logins or [self.controller]

    @cached_property
    def listed_nodes(self) -> frozenset[str]:
        """The inventory's nodes, the removed ones too."""
        return frozenset(self.health)

    @cached_property
    def service_hosts(self) -> frozenset[str]:
        """Those that would be members without being nodes."""
        return self.file_servers.union(self.controllers, self.logins)

    @cached_property
    def lasting_hosts(self) -> frozenset[str]:
        """Those that remove_node.yml leaves in the cluster. A node that is a login host too stays one."""
        servers = {system.server for system in self.storage if system.server}
        return (self.service_hosts & self.listed_nodes).union(self.controllers, servers)

    def without_hosts(self, gone: frozenset[str]) -> "Site":
        """For login hosts, and file servers that serve nothing."""
        return replace(
            self,
            members=[host for host in self.members if host not in gone],
            logins=[host for host in self.logins if host not in gone],
            file_servers=self.file_servers - gone,
            dismissed=gone.intersection(self.members),
        )

    def without_nodes(self, removed: frozenset[str]) -> "Site":
        gone = removed - self.service_hosts
        return replace(
            self,
            nodes={name: node for name, node in self.nodes.items() if name not in removed},
            members=[host for host in self.members if host not in gone],
            partitions=[replace(partition, nodes=partition.nodes - removed) for partition in self.partitions],
            removed=removed,
        )


def read_site(inventory: Inventory, release: Release | None, report: Report) -> Site:
    """The result is only fit for use if the report holds no fault."""
    groups = inventory.groups
    members = list(inventory.variables)
    membership.check_groups(groups, report)
    membership.check_host_names(members, report)
    variables = Variables(inventory, report)
    setting = variables.of_cluster
    reader = KeyReader(report, release, setting("slurm_force_keys", _key_names, frozenset()))
    slurm_config = reader.read("slurm", setting("slurm_config", structure, None), "slurm_config")
    config.check_config(slurm_config, release, report)
    takes_over = setting("slurm_take_over", values.truth, False)
    if takes_over:
        slurm_config.setdefault("EnforcePartLimits", "")
    controller = next(iter(groups.get(CONTROLLER, ())), "")
    membership.check_controller_key(slurm_config, controller, report)
    compute = set(groups.get(COMPUTE, ()))
    has_plain_nodes = bool(compute.difference(groups.get(CONTROLLER, ()), groups.get(LOGIN, ())))
    downloads = read_downloads(variables)
    containers = read_containers(variables, report)
    partitions = read_partitions(setting("slurm_partitions", mapping, {}), groups, reader)
    accounting = read_accounting(variables, slurm_config, reader)
    qos = accounting.associations.qos if accounting else {}
    slurm_config, partitions = preemption.complete(slurm_config, partitions, qos)
    software = read_software(variables, downloads, report)
    storage = read_storage(variables, members, software.root, report)

    def hosts_where(variable: str, answer: bool) -> frozenset[str]:
        return frozenset(h for h in members if variables.of_host(h, variable, values.truth, None) is answer)

    site = Site(
        name=_choose_name(setting("slurm_cluster_name", _cluster_name, None), slurm_config, report),
        controllers=list(groups.get(CONTROLLER, ())),
        logins=sorted(groups.get(LOGIN, ()), key=natural_order),
        nodes={host: read_node(host, variables, reader) for host in members if host in compute},
        members=members,
        partitions=partitions,
        config=slurm_config,
        cgroup_config=reader.read(
            "cgroup", setting("slurm_cgroup_config", structure, None), "slurm_cgroup_config"
        ),
        configless=setting("slurm_configless", values.truth, True),
        network=setting("slurm_network", _network, None),
        manage_hosts_file=setting("slurm_manage_hosts_file", values.truth, True),
        may_set_hostname=hosts_where("slurm_set_hostname", True),
        never_skipped=hosts_where("slurm_skip_unchanged", False),
        manage_time=setting("slurm_manage_time", values.truth, True),
        time_servers=setting("slurm_time_servers", _time_servers, []),
        service_ids={name: setting(name, account_id, None) for name in _ID_VARIABLES},
        accounts=read_accounts(
            setting("slurm_users", mapping, {}), setting("slurm_groups", mapping, {}), report
        ),
        is_new=setting("slurm_new_cluster", values.truth, False),
        registration_timeout=setting("slurm_registration_timeout", values.whole_number, 120),
        test_jobs=setting("slurm_test_jobs", values.truth, True),
        downloads=downloads,
        drivers=read_drivers(members, variables, downloads, report),
        software=software,
        operations=read_operations(variables, groups),
        health={host: read_health_limits(host, variables) for host in members if host in compute},
        accounting=accounting,
        reservations=read_reservations(variables, groups, [p.name for p in partitions], report),
        job_folders=read_job_folders(variables, containers is not None, slurm_config, report),
        access=read_access(variables, slurm_config, has_plain_nodes and not takes_over, report),
        containers=containers,
        backups=read_backups(variables),
        storage=storage,
        files=read_site_files(variables, inventory.decrypt, containers is not None, report),
        takes_over=takes_over,
        repository=read_repository(variables, report),
        with_own_firewall=hosts_where("slurm_manage_firewall", False),
        file_servers=frozenset(groups.get(FILE_SERVER, ())).union(s.server for s in storage if s.server),
        munge_key=setting("slurm_munge_key", _munge_key, None),
    )
    membership.check_addresses(site.nodes, report)
    path_checks.check_places(site, report)
    check_privacy(site.files, slurm_config, site.configless, report)
    preemption.check(slurm_config, partitions, qos, site.takes_over, report)
    check_reserved_accounts(site.accounting, slurm_config, site.reservations, report)
    compatibility.check_declared(site.software, site.nodes, report)
    if site.time_servers and not site.manage_time:
        report.refuse("slurm_time_servers", "slurm_manage_time is off", "Remove one of the two.")
    return site


def _choose_name(name: str | None, slurm_config: Settings, report: Report) -> str:
    key = slurm_config.pop("ClusterName", "")
    try:
        if key and name not in (None, _cluster_name(key)):
            raise values.BadValue(f"it is {key}, but slurm_cluster_name is {name}", "Keep one of the two.")
    except values.BadValue as bad:
        report.refuse("slurm_config.ClusterName", bad.cause, bad.fix)
    return name or key.lower() or "cluster"


def _cluster_name(value: Any) -> str:
    name = values.one_line(value).lower()
    if not re.fullmatch(r"[a-z0-9][a-z0-9_.-]{0,39}", name):
        raise values.BadValue(f"{value!r} is not a cluster name", "Use up to 40 letters, digits and ._-.")
    return name


def _key_names(value: Any) -> frozenset[str]:
    names = frozenset(word.lower() for word in words(value))
    if not all(re.fullmatch(r"[a-z][a-z0-9_]*", name) for name in names):
        raise values.BadValue("it takes the names of keys", "List names here, and set the values as usual.")
    return names


def _network(value: Any) -> ipaddress.IPv4Network:
    cidr = values.one_line(value)
    try:
        if "/" in cidr:
            return ipaddress.IPv4Network(cidr, strict=False)
    except ValueError:
        pass
    raise values.BadValue(f"{cidr!r} is not an IPv4 network", "Write it like 192.0.2.0/24.")


def _time_servers(value: Any) -> list[str]:
    return words_like(
        value, r"[A-Za-z0-9][A-Za-z0-9_.:-]*", "a host name or an address", "List the servers' names."
    )


def _munge_key(value: Any) -> bytes:
    try:
        key = (
            value
            if isinstance(value, bytes)
            else base64.b64decode("".join(str(value).split()), validate=True)
        )
    except (binascii.Error, ValueError):
        key = b""
    if not 32 <= len(key) <= 1024:
        raise values.BadValue(
            "it is not the base64 form of a key of 32 to 1024 bytes",
            "Make one: head -c 128 /dev/urandom | base64 | ansible-vault encrypt_string",
        )
    return key
