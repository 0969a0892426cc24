"""The checks that run before any change, and the plan for the roles that prepare the hosts."""

from dataclasses import asdict
from typing import Any

from slurmwright._base.faults import Report
from slurmwright._base.inventory import CONTROLLER, Inventory
from slurmwright._base.release import Release
from slurmwright._cluster import (
    change_checks,
    daemons,
    machine_checks,
    node_operations,
    scope,
    system_checks,
    take_over,
)
from slurmwright._cluster.cluster import Cluster
from slurmwright._cluster.members import short_name
from slurmwright._cluster.model import has_readable_hardware, model_cluster
from slurmwright._cluster.parse_conf import read_files
from slurmwright._cluster.run_options import Request
from slurmwright._cluster.site import Site, read_site
from slurmwright._cluster.survey import Survey
from slurmwright._features.accounting.plan import database
from slurmwright._features.backup import plan as backups
from slurmwright._features.clocks import plan as clocks
from slurmwright._features.confinement import plan as confinement
from slurmwright._features.containers import plan as containers
from slurmwright._features.downloads import plan as downloads
from slurmwright._features.firewall import plan as firewalls
from slurmwright._features.gpu_driver import plan as driver
from slurmwright._features.host_names import plan as names
from slurmwright._features.login.plan import access
from slurmwright._features.munge.plan import departures
from slurmwright._features.munge.plan import key as munge
from slurmwright._features.packages import plan as packages
from slurmwright._features.site_files import settings as site_files
from slurmwright._features.software import plan as software
from slurmwright._features.storage.plan import checks as storage_checks
from slurmwright._features.storage.plan import mounts as storage
from slurmwright._features.users import plan as identity
from slurmwright._run import rehearsal, removals

# Every node asking DNS for every other would grow with the square of the cluster.
_NAMES_PER_NODE = 64


def plan_probe(site: Site, request: Request) -> dict[str, Any]:
    to_resolve = [] if site.manage_hosts_file else names.to_resolve(site)
    leaving = request.nodes_if("remove_node") - site.lasting_hosts
    return {
        "controller": site.controller,
        "controller_names": [short_name(host) for host in site.controllers],
        "may_lose_jobs": site.operations.allow_job_loss,
        "spared": dict.fromkeys(scope.bystanders(site, request) | leaving, True),
        "backups": backups.plan_backups(site),
        "state_folder": backups.state_folder(site),
        "scripts": change_checks.scripts_to_probe(site),
        "accounts": identity.what_to_look_up(site),
        "folders": software.paths_to_probe(site)
        | {"local": site.job_folders.for_jobs or site.job_folders.for_enroot},
        "storage": storage.what_to_probe(site),
        "all_names": to_resolve,
        "some_names": to_resolve[:_NAMES_PER_NODE],
    }


def plan_followers(site: Site, survey: Survey) -> dict[str, bool]:
    """The bystanders that a reconfigure alone cannot bring to the new files. Faults wait for `plan_hosts`."""
    scratch = Report()
    release = system_checks.check_systems(site, survey.probes, scratch).get(site.controller)
    if release is None or survey.request.playbook == "maintain":
        return {}
    change = change_checks.check_change(
        site, survey, model_cluster(site, survey, release, True, scratch), scratch
    )
    needed = change.restarts_slurmd if site.configless or not change.reconfigures else survey.record.keys()
    return dict.fromkeys(survey.bystanders.intersection(needed), True)


def plan_hosts(inventory: Inventory, site: Site, survey: Survey, report: Report) -> dict[str, Any]:
    probes = survey.probes
    machine_checks.check_identities(site, survey, report)
    machine_checks.refuse_second_controller(site, survey, report)
    backups.refuse_half_a_restore(survey, report)
    machine_checks.check_saved_state(site, survey, report)
    clocks.check_clocks(probes, site.controller, report)
    releases = system_checks.check_systems(site, probes, report)
    for each in set(releases.values()):
        # Read again, now against the keys that this Slurm has.
        read_site(inventory, each, report)
    names.check_names(site, probes, report)
    addresses = names.choose_addresses(site, survey, report)
    storage_checks.check_storage(site, survey, addresses, report)
    accounts = identity.plan_accounts(site, probes, report)
    key = munge.plan_key(site, survey, report)
    drivers = driver.plan_drivers(site, survey, report) if len(releases) == len(probes) else {}
    software.check_software(site, survey, drivers, report)
    release = releases.get(site.controller)
    live = read_files(change_checks.live_files(survey), release) if release else None
    errand = _check_against_live(site, survey, live, report) if live else {}
    is_maintenance = survey.request.playbook == "maintain"
    departed = departures.plan_departures(site, survey, live, key.fingerprint, report)
    removed = [] if is_maintenance else removals.plan_removals(site, survey, live, addresses, report)
    is_change = live and live.nodes and not is_maintenance
    to_rehearse = _refuse_harm_early(site, survey, live.release, report) if live and is_change else None
    strangers = [host for host in survey.reached if host not in survey.record]
    if strangers and site.controller in survey.outside_limit:
        fix = f"Add {site.controller} to --limit."
        report.refuse("--limit", "the controller does not know these hosts yet", fix, strangers)
    if not survey.reached:
        report.refuse(
            "--limit", "none of its hosts can be reached", "Check them with ssh.", survey.unreachable
        )
    elif survey.unreachable:
        report.warn("unreachable", "left as it is; run again when it is back.", survey.unreachable)
    report.raise_if_refused()
    system_checks.warn_of_untested(probes, report)
    return {
        "controller": site.controller,
        "errand": errand,
        "lines": removed,
        "departed": departed,
        "keys_at_large": departures.describe(departed.keys() - survey.request.nodes_if("remove_node")),
        "rehearsal": to_rehearse,
        "is_restoring": survey.is_restoring,
        "discards_restore": survey.live["restore"] == "unpacked" and not survey.is_restoring,
        "bystanders": {host: True for host in survey.bystanders if host in survey.record},
        "shared_state": _shared_state(site, survey),
        "downloads": downloads.plan_downloads(site),
        "software": software.plan_software(site, system_checks.system_of(probes[site.controller]).name),
        "software_installer": software.plan_installer(site, survey),
        "storage": storage.plan_for_all(site),
        "firewalls": firewalls.plan_firewalls(site, survey, addresses, live.settings if live else {}),
        "default_modules": site.software.default_modules,
        "accounts": asdict(accounts) | {"dropped": removals.users_with(survey, "dropped", "locked")},
        "database": database.plan_database(site, survey),
        "job_folders": asdict(site.job_folders) | {"scripts": site.job_folders.slurm_settings},
        "trusted_by": access.plan_trust(site, survey, addresses),
        "hosts_block": names.hosts_block(addresses, probes, report) if site.manage_hosts_file else None,
        "addresses": list(addresses.values()),
        "munge": {"source": key.source, "holder": key.holder},
        "hosts": {
            host: _plan_host(site, survey, host, addresses, report)
            | {
                "needs_munge_key": key.fingerprint is None
                or key.fingerprint != probes[host]["munge_key"]
                or probes[host]["is_rotating_key"],
                "munged_is_stale": not probes[host]["munged_holds_key"],
                "driver": driver.for_role(drivers[host], site, probes[host]) if host in drivers else None,
            }
            for host in survey.reached
        },
    }


def private_files_for(site: Site, host: str) -> list[str]:
    roles = host in site.controllers, host in site.nodes
    return [path for path in site.files.private if site_files.is_needed(path, site.config, *roles)]


def _plan_host(
    site: Site, survey: Survey, host: str, addresses: dict[str, str], report: Report
) -> dict[str, Any]:
    probe = survey.probes[host]
    system, time = system_checks.system_of(probe), clocks.plan_time(site, host, probe, report)
    return {
        "system": {key: value for key, value in asdict(system).items() if key != "renamed"},
        "rank": "primary" if host == site.controller else "backup" if host in site.controllers else "other",
        "is_node": host in site.nodes,
        "fetches_files": daemons.fetches_files(site, host),
        "has_nvidia_cards": bool(probe["nvidia"]["cards"]),
        "group": "_slurm_followers" if host in survey.bystanders else "_slurm_reached",
        "settled": {} if host in site.never_skipped else probe["settled"],
        "has_run": probe["has_run"],
        "address": addresses.get(host),
        "firewall": probe["firewall"],
        "confinement": confinement.plan_confinement(site, host, probe),
        "admins": access.plan_admins(site, system, probe),
        "sshd_digest": probe["sshd_digest"],
        "private_files": private_files_for(site, host),
        "ssh_side": access.ssh_side(site, host),
        "caps": access.plan_caps(site, host, probe),
        "containers": containers.plan_containers(site, host, probe),
        "storage": storage.plan_for_host(site, host, probe, addresses),
        "packages": packages.plan_packages(site, host, probe, time),
        "needs_hostname": not names.has_right_hostname(site, host, probe),
        "nccl_config": software.nccl_config(site, probe, addresses.get(host)),
        "time": time,
    }


def _check_against_live(site: Site, survey: Survey, live: Cluster, report: Report) -> dict[str, Any]:
    """Returns the plan for the nodes that the playbook names, if it names any."""
    take_over.check_take_over(site, survey, live.settings, report)
    senior = [
        h for h in site.controllers[1:] if h in survey.probes and survey.probes[h]["slurm"]["config_files"]
    ]
    if senior and not live.nodes:
        cause = f"{site.controller} is listed first and is new, so the run would not see the cluster's jobs"
        report.refuse(CONTROLLER, cause, f"List {senior[0]} first. A later run may change the order.")
    if survey.request.playbook != "maintain":
        change_checks.check_scripts(site, survey, live.settings, report)
        # A restore brings the database along.
        if live.nodes and not survey.is_restoring:
            database.check_database_stays(site, live.settings, report)
    return node_operations.plan_errand(site, survey, live.node_names, report)


def _refuse_harm_early(site: Site, survey: Survey, release: Release, report: Report) -> dict[str, Any] | None:
    """With the hardware as it is now. The second round looks again, and reports the model's own faults.

    Returns the plan for a rehearsal, if one can tell anything yet.
    """
    scratch = Report()
    model = model_cluster(site, survey, release, True, scratch)
    if scratch.has_faults:
        if not site.nodes:
            report.refuse("nodes", "no compute node would be left", "Add another one first.")
        return None
    change = change_checks.check_change(site, survey, model, report)
    is_unread = any(
        not has_readable_hardware(site, host, probe, is_early=True)
        for host, probe in survey.probes.items()
        if host in site.nodes
    )
    is_due = change_checks.needs_rehearsal(site, survey, change)
    if is_unread or survey.is_restoring or site.controller not in survey.reached or not is_due:
        return None
    return rehearsal.plan_rehearsal(site, survey, model, change, True, scratch)


def _shared_state(site: Site, survey: Survey) -> dict[str, Any]:
    folder = backups.state_folder(site)
    holder = storage.holder_of(site, folder)
    # What we mount is shared, though it may not be there yet.
    backups_to_ask = [] if holder and holder.is_ours_to_mount else site.controllers[1:]
    return {"folder": folder, "backups": [host for host in backups_to_ask if host in survey.reached]}
