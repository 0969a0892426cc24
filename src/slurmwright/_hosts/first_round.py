"""The checks that run before any change, and the plan for the roles that prepare the hosts."""

from dataclasses import asdict
from typing import Any

from slurmwright._hosts import (
    access,
    accounting,
    backups,
    changing,
    clocks,
    containers,
    driver,
    errands,
    identity,
    munge,
    names,
    packages,
    scope,
    software,
    systems,
)
from slurmwright._hosts.modelling import model_cluster
from slurmwright._hosts.survey import Survey
from slurmwright._model.faults import Report
from slurmwright._model.inventory import COMPUTE, CONTROLLER, Inventory
from slurmwright._model.operations import Request
from slurmwright._model.reading import read_files
from slurmwright._model.release import Release
from slurmwright._model.site import Site, read_site

# Every node asking DNS for every other would grow with the square of the cluster.
_NAMES_PER_NODE = 64


def plan_probe(site: Site, request: Request) -> dict[str, Any]:
    to_resolve = [] if site.manage_hosts_file else list(dict.fromkeys([site.controller, *site.members]))
    leaving = request.nodes_if("remove_node").difference(site.controllers, site.logins)
    return {
        "controller": site.controller,
        "spared": dict.fromkeys(scope.bystanders(site, request) | leaving, True),
        "backups": backups.plan_backups(site),
        "state_folder": backups.state_folder(site),
        "scripts": changing.scripts_to_probe(site),
        "accounts": identity.what_to_look_up(site),
        "folders": software.paths_to_probe(site),
        "all_names": to_resolve,
        "some_names": to_resolve[:_NAMES_PER_NODE],
    }


def plan_followers(site: Site, survey: Survey) -> dict[str, bool]:
    """The bystanders that a reconfigure alone cannot bring to the new files. Faults wait for `plan_hosts`."""
    scratch = Report()
    release = systems.check_systems(survey.probes, site.controller, scratch).get(site.controller)
    if release is None or survey.request.playbook == "maintain":
        return {}
    change = changing.check_change(
        site, survey, model_cluster(site, survey, release, True, scratch), [], scratch
    )
    needed = change.restarts_slurmd if site.configless or not change.reconfigures else survey.record.keys()
    return dict.fromkeys(survey.bystanders.intersection(needed), True)


def plan_hosts(inventory: Inventory, site: Site, survey: Survey, report: Report) -> dict[str, Any]:
    probes = survey.probes
    clocks.check_clocks(probes, site.controller, report)
    releases = systems.check_systems(probes, site.controller, report)
    for each in set(releases.values()):
        # Read again, now against the keys that this Slurm has.
        read_site(inventory, each, report)
    names.check_names(site, probes, report)
    addresses = names.choose_addresses(site, survey, report)
    accounts = identity.plan_accounts(site, probes, report)
    key = munge.plan_key(site, survey, report)
    drivers = driver.plan_drivers(site, survey, report) if len(releases) == len(probes) else {}
    software.check_software(site, survey, drivers, report)
    release = releases.get(site.controller)
    errand = _check_against_live(site, survey, release, report) if release else {}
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
    ranks = dict.fromkeys(site.controllers, "backup") | {site.controller: "primary"}
    # Two Debian releases cannot be in one cluster.
    system = probes[site.controller]["system"]["id"]
    return {
        "controller": site.controller,
        "may_change_controller": site.controller in survey.reached,
        "errand": errand,
        "is_restoring": survey.live["is_restoring"],
        "bystanders": {host: True for host in survey.bystanders if host in survey.record},
        "shared_state": _shared_state(site, survey),
        "downloads": software.plan_downloads(site),
        "software": software.plan_software(site, system),
        "software_packages": software.debian_packages(site, system),
        "default_modules": site.software.default_modules,
        "accounts": asdict(accounts),
        "database": accounting.plan_database(site, survey),
        "job_folders": asdict(site.job_folders) | {"scripts": site.job_folders.slurm_settings},
        "admins": access.plan_admins(site),
        "trust": access.plan_trust(site, survey, addresses),
        "hosts_block": names.hosts_block(addresses, probes, report) if site.manage_hosts_file else None,
        "addresses": list(addresses.values()),
        "munge": {"source": key.source, "holder": key.holder},
        "hosts": {
            host: {
                "system": probes[host]["system"]["id"],
                "rank": ranks.get(host, "other"),
                "is_node": host in site.nodes,
                "has_nvidia_cards": bool(probes[host]["nvidia"]["cards"]),
                "group": "_slurm_followers" if host in survey.bystanders else "_slurm_reached",
                "settled": {} if host in site.never_skipped else probes[host]["settled"],
                "address": addresses.get(host),
                "is_for_people": host in site.submit_hosts,
                "adopts_ssh": access.adopts_on(site, host),
                "caps": access.plan_caps(site, host, probes[host]),
                "containers": containers.plan_containers(site, host, probes[host]),
                "has_run": probes[host]["has_run"],
                "packages": packages.for_features(site, host),
                "needs_hostname": not names.has_right_hostname(host, probes[host]),
                "needs_munge_key": key.fingerprint is None
                or key.fingerprint != probes[host]["munge_key"]
                or probes[host]["is_rotating_key"],
                "driver": driver.for_role(drivers[host], site, probes[host]) if host in drivers else None,
                "nccl_config": software.nccl_config(site, probes[host], addresses.get(host)),
                "time": clocks.plan_time(site, host, probes[host], report),
            }
            for host in survey.reached
        },
    }


def _check_against_live(site: Site, survey: Survey, release: Release, report: Report) -> dict[str, Any]:
    """Returns the plan for the nodes that the playbook names, if it names any."""
    live = read_files(changing.live_files(survey), release)
    senior = [
        h for h in site.controllers[1:] if h in survey.probes and survey.probes[h]["slurm"]["config_files"]
    ]
    if senior and not live.nodes:
        cause = f"{site.controller} is listed first and is new, so the run would not see the cluster's jobs"
        report.refuse(CONTROLLER, cause, f"List {senior[0]} first. A later run may change the order.")
    if survey.request.playbook != "maintain":
        changing.check_scripts(site, survey, live.settings, report)
        if live.nodes:
            accounting.check_database_stays(site, live.settings, report)
            _refuse_harm_early(site, survey, release, report)
        if dropped := live.node_names - site.nodes.keys() - site.removed:
            advice = "To wipe that, list it again and run playbooks/remove_node.yml."
            report.warn(COMPUTE, f"it has left the inventory, and keeps the munge key. {advice}", dropped)
    return errands.plan_errand(site, survey, live.node_names, report)


def _refuse_harm_early(site: Site, survey: Survey, release: Release, report: Report) -> None:
    """With the hardware as it is now. The second round looks again, and reports the model's own faults."""
    scratch = Report()
    model = model_cluster(site, survey, release, True, scratch)
    if not scratch.has_faults:
        changing.check_change(site, survey, model, changing.jobs_that_will_stay(site, survey), report)
    elif not site.nodes:
        report.refuse("nodes", "no compute node would be left", "Add another one first.")


def _shared_state(site: Site, survey: Survey) -> dict[str, Any]:
    folder = backups.state_folder(site)
    return {"folder": folder, "backups": [host for host in site.controllers[1:] if host in survey.reached]}
