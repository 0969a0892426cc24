"""Reads the site from the inventory, with every check that needs no host."""

import ipaddress
import re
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
)
from slurmwright._base.release import Release
from slurmwright._cluster import members as membership
from slurmwright._cluster import path_checks
from slurmwright._cluster.run_options import read_operations
from slurmwright._cluster.site import Site
from slurmwright._features.accounting import preemption
from slurmwright._features.accounting.settings import read_accounting
from slurmwright._features.backup.settings import read_backups
from slurmwright._features.containers.settings import read_containers
from slurmwright._features.downloads.settings import read_downloads
from slurmwright._features.gpu_driver.settings import read_drivers
from slurmwright._features.host_names.settings import manages_hosts_file
from slurmwright._features.job_folders.settings import read_job_folders
from slurmwright._features.login.settings import read_access
from slurmwright._features.packages.settings import read_repository
from slurmwright._features.people.settings import read_people
from slurmwright._features.reservations.settings import read_reservations
from slurmwright._features.site_files.settings import read_site_files
from slurmwright._features.site_roles.settings import read_site_roles
from slurmwright._features.software.settings import read_software
from slurmwright._features.storage.settings import read_storage
from slurmwright._features.topology.settings import read_topology
from slurmwright._features.users.settings import read_accounts
from slurmwright._run.features import FEATURES
from slurmwright._run.variables import refuse_unknown
from slurmwright._slurm import config
from slurmwright._slurm.keys import KeyReader, Settings
from slurmwright._slurm.nodes import read_nodes
from slurmwright._slurm.partitions import read_partitions


def read_site(inventory: Inventory, release: Release | None, report: Report) -> Site:
    """The result is only fit for use if the report holds no fault."""
    groups = inventory.groups
    members = list(inventory.variables)
    membership.check_groups(groups, report)
    membership.check_host_names(members, report)
    refuse_unknown(inventory, report)
    variables = Variables(inventory, report)
    setting = variables.of_cluster
    reader = KeyReader(report, release, setting("slurm_force_keys", _key_names, frozenset()))
    slurm_config = reader.read("slurm", setting("slurm_config", structure, None), "slurm_config")
    config.check_config(slurm_config, release, report)
    takes_over = setting("slurm_take_over", values.truth, False)
    if takes_over:
        slurm_config.setdefault("EnforcePartLimits", "")
        slurm_config.setdefault("LaunchParameters", "")
    if members == [membership.LOCALHOST] and not takes_over:
        cause = "a host may be called localhost only in a cluster that was built by hand under that name"
        report.refuse("inventory", cause, "Use the machine's hostname, with ansible_connection: local.")
    controller = next(iter(groups.get(CONTROLLER, ())), "")
    membership.check_controller_key(slurm_config, controller, report)
    compute = set(groups.get(COMPUTE, ()))
    has_plain_nodes = bool(compute.difference(groups.get(CONTROLLER, ()), groups.get(LOGIN, ())))
    downloads = read_downloads(variables)
    containers = read_containers(variables, report)
    partitions = read_partitions(setting("slurm_partitions", mapping, {}), groups, reader)
    accounts = read_accounts(
        setting("slurm_users", mapping, {}), setting("slurm_groups", mapping, {}), report
    )
    people = read_people(variables, inventory, accounts)
    has_leavers = bool(people.rosters or people.directory or accounts.absent)
    accounting = read_accounting(variables, slurm_config, [p.name for p in partitions], has_leavers, reader)
    qos = accounting.associations.qos if accounting else {}
    slurm_config, partitions = preemption.complete(slurm_config, partitions, qos, takes_over)
    software = read_software(variables, downloads, report)
    storage = read_storage(variables, members, software.root, report)

    site = Site(
        variables=variables,
        features=FEATURES,
        name=_choose_name(setting("slurm_cluster_name", _cluster_name, None), slurm_config, report),
        controllers=list(groups.get(CONTROLLER, ())),
        logins=sorted(groups.get(LOGIN, ()), key=natural_order),
        nodes=read_nodes([host for host in members if host in compute], variables, reader),
        members=members,
        partitions=partitions,
        config=slurm_config,
        cgroup_config=reader.read(
            "cgroup", setting("slurm_cgroup_config", structure, None), "slurm_cgroup_config"
        ),
        configless=setting("slurm_configless", values.truth, True),
        network=setting("slurm_network", _network, None),
        manage_hosts_file=manages_hosts_file(variables) and members != [membership.LOCALHOST],
        never_skipped=frozenset(members) - variables.hosts_where("slurm_skip_unchanged", default=True),
        accounts=accounts,
        people=people,
        registration_timeout=setting("slurm_registration_timeout", values.whole_number, 120),
        test_jobs=setting("slurm_test_jobs", values.truth, True),
        downloads=downloads,
        drivers=read_drivers(members, variables, downloads, report),
        software=software,
        operations=read_operations(variables, groups),
        listed_nodes=frozenset(compute.intersection(members)),
        accounting=accounting,
        reservations=read_reservations(variables, groups, [p.name for p in partitions], report),
        job_folders=read_job_folders(variables, containers is not None, bool(software.entries), slurm_config),
        access=read_access(variables, slurm_config, has_plain_nodes and not takes_over, accounts),
        containers=containers,
        backups=read_backups(variables),
        storage=storage,
        files=read_site_files(variables, inventory.decrypt, containers is not None, report),
        topology=read_topology(variables, groups, report),
        site_roles=read_site_roles(variables),
        takes_over=takes_over,
        repository=read_repository(variables, report),
        file_servers=frozenset(groups.get(FILE_SERVER, ())).union(s.server for s in storage if s.server),
    )
    membership.check_addresses(site.nodes, report)
    path_checks.check_places(site, report)
    preemption.check(slurm_config, partitions, qos, site.takes_over, report)
    for feature in FEATURES:
        feature.read_settings(variables)
        feature.check_inventory(site, report)
    return site


def _choose_name(name: str | None, slurm_config: Settings, report: Report) -> str:
    key = slurm_config.pop("ClusterName", "")
    with report.refusing("slurm_config.ClusterName"):
        if key and name not in (None, _cluster_name(key)):
            raise values.BadValue(f"it is {key}, but slurm_cluster_name is {name}", "Keep one of the two.")
    return name or key.lower() or "cluster"


def _cluster_name(value: Any) -> str:
    fix = "Use up to 40 letters, digits and ._-."
    return values.like(values.one_line(value).lower(), r"[a-z0-9][a-z0-9_.-]{0,39}", "a cluster name", fix)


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
