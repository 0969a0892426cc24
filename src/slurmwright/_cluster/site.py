"""What the admin asked for, checked and normalised."""

import ipaddress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from slurmwright._base.inventory import (
    Variables,
)
from slurmwright._cluster.run_options import Operations
from slurmwright._features.accounting.settings import Accounting
from slurmwright._features.backup.settings import Backups
from slurmwright._features.containers.settings import Containers
from slurmwright._features.downloads.settings import Downloads
from slurmwright._features.gpu_driver.settings import Drivers
from slurmwright._features.job_folders.settings import JobFolders
from slurmwright._features.login.settings import Access
from slurmwright._features.packages.settings import Repository
from slurmwright._features.people.settings import People
from slurmwright._features.reservations.settings import Reservations
from slurmwright._features.site_files.settings import SiteFiles
from slurmwright._features.site_roles.settings import Hooks
from slurmwright._features.software.settings import Software
from slurmwright._features.storage.settings import FileSystem
from slurmwright._features.topology import settings as topology_settings
from slurmwright._features.topology.settings import Topology
from slurmwright._features.users.settings import Accounts
from slurmwright._slurm import config
from slurmwright._slurm.keys import Settings
from slurmwright._slurm.nodes import DeclaredNode
from slurmwright._slurm.partitions import Partition

if TYPE_CHECKING:
    from slurmwright._cluster.feature import Feature


@dataclass(frozen=True)
class Site:
    """A feature's settings have a field here only if others need them. The rest are read from `variables`."""

    variables: Variables
    features: tuple["Feature", ...]
    name: str
    # The first is the primary, and the others are its backups.
    controllers: list[str]
    logins: list[str]
    nodes: dict[str, DeclaredNode]
    # The inventory's nodes, the removed ones too.
    listed_nodes: frozenset[str]
    members: list[str]
    partitions: list[Partition]
    config: Settings
    cgroup_config: Settings
    configless: bool
    network: ipaddress.IPv4Network | None
    manage_hosts_file: bool
    never_skipped: frozenset[str]
    accounts: Accounts
    people: People
    registration_timeout: int
    test_jobs: bool
    downloads: Downloads
    drivers: Drivers
    software: Software
    operations: Operations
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
    topology: Topology
    site_roles: dict[str, Hooks]
    takes_over: bool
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

    @property
    def state_folder(self) -> str:
        return (config.SLURM_DEFAULTS | self.config)["StateSaveLocation"]

    @property
    def slurm_user(self) -> str:
        return (config.SLURM_DEFAULTS | self.config)["SlurmUser"]

    @property
    def public_files(self) -> dict[str, str]:
        """The text of each further file that every member gets, by its path."""
        own = {topology_settings.PATH: topology_settings.render(self.topology)} if self.topology else {}
        return self.files.public | own

    def adopts_ssh_on(self, host: str) -> bool:
        """People must be able to log in to a login host or a controller, and need pam_systemd there."""
        return self.access.adopts_ssh and host in self.nodes and host not in (*self.logins, *self.controllers)

    def keeper_of(self, system: FileSystem) -> str:
        """The host whose root may write to it, if any does."""
        return system.server or self.controller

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
            topology=topology_settings.without_nodes(self.topology, removed),
            removed=removed,
        )
