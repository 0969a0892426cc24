"""What upgrade.yml refuses: before it fetches the packages, and once it knows them."""

from slurmwright._base import release
from slurmwright._base.faults import Report
from slurmwright._base.inventory import CONTROLLER
from slurmwright._base.release import Release
from slurmwright._base.typed_dicts.upgrade import FetchedPackages
from slurmwright._cluster import slurm_versions
from slurmwright._cluster.feature import Run
from slurmwright._cluster.site import Site
from slurmwright._cluster.survey import Survey
from slurmwright._cluster.system_checks import system_of
from slurmwright._cluster.take_over import WAY_OVER
from slurmwright._slurm import gres_lines
from slurmwright._slurm.queue import UnknownQueue


def check_before_fetching(run: Run) -> None:
    site, survey, report = run.site, run.survey, run.report
    if not (run.live and run.live.nodes):
        report.refuse("upgrade.yml", "the cluster is not built yet", "Run site.yml.")
        return
    if isinstance(survey.queue, UnknownQueue):
        report.refuse("upgrade.yml", "slurmctld does not answer", "Run site.yml first.", [site.controller])
    if away := set(site.controllers).difference(survey.reached):
        cause = "it cannot be reached or is outside --limit, and the controllers are upgraded together"
        report.refuse(CONTROLLER, cause, "Bring it back, or add it to --limit.", away)
    if "reconfig_on_restart" in run.live.settings.get("SlurmctldParameters", "").lower():
        cause = "with reconfig_on_restart, the new slurmctld would make the old slurmd start itself anew"
        report.refuse("slurm_config.SlurmctldParameters", cause, "Take it out until the upgrade is done.")
    for host in (host for host in survey.reached if host in run.releases):
        _check_host(run, host)


def _is_on_offer(run: Run, host: str) -> bool:
    offered = system_of(run.survey.probes[host]).slurm_release
    return offered is not None and offered >= run.releases[host]


def _check_host(run: Run, host: str) -> None:
    probe, report = run.survey.probes[host], run.report
    is_built = probe["slurm"]["packaging"] == "source"
    if is_built and probe["slurm"]["prefix"] == "/usr":
        cause = "the packages would overwrite its build in /usr, which leaves no way back"
        report.refuse("upgrade.yml", cause, f"Move to packages by hand. {WAY_OVER}", [host])
    elif is_built and "PluginDir" in run.site.config:
        cause = "the packages' daemons would load the old build's plugins"
        report.refuse("slurm_config.PluginDir", cause, "Take it out, and run site.yml first.")
    elif is_built and run.site.repository is None and not _is_on_offer(run, host):
        cause = f"{system_of(probe).title} has no packages as new as its build of {run.releases[host]}"
        report.refuse("upgrade.yml", cause, "Set slurm_build or slurm_repository.", [host])
    elif probe["slurm"]["version"] is None:
        fix = "Leave it out with --limit, or out of the inventory if it is new, until the upgrade is done."
        report.refuse("Slurm", "it is not installed", fix, [host])
    else:
        # The controller must serve the host both before the host's turn and after it.
        newest, old, new = (
            run.release_to_serve(run.site.controller),
            run.releases[host],
            run.release_to_serve(host),
        )
        if old < newest and (steps := release.steps_between(old, newest)):
            fix = f"Upgrade every host to {', then to '.join(map(str, steps))} first, with slurm_build."
            report.refuse("Slurm", f"it does not allow the step from {old} to {newest}", fix, [host])
        if new > newest:
            cause = f"it would become {new}, which is newer than the controller's {newest}"
            report.refuse("Slurm", cause, "Give all hosts one Slurm, with slurm_build.", [host])


def _would_lose_slices(site: Site, survey: Survey, host: str, found: FetchedPackages) -> bool:
    hardware = survey.record[host].hardware if host in survey.record and host in site.nodes else None
    has_slices = hardware is not None and gres_lines.sliced_cards(site.nodes[host], hardware.gpus)
    # Debian's own plugin is a package apart, which a patch leaves as it is.
    is_new_kind = site.repository or survey.probes[host]["slurm"]["packaging"] == "source"
    return bool(has_slices and is_new_kind and found["installs"] and "gpu_nvml" not in found["plugins"])


def check_fetched(site: Site, survey: Survey, fetched: dict[str, FetchedPackages], report: Report) -> None:
    for host, found in fetched.items():
        probe = survey.probes[host]
        for cause, fix in found["faults"]:
            report.refuse("Slurm", cause, fix, [host])
        if _would_lose_slices(site, survey, host, found):
            cause = "the new packages lack the NVML plugin, which finds this node's MIG slices"
            report.refuse("Slurm", cause, "Build them with NVML, as slurm_build does.", [host])
        wanted = slurm_versions.wanted_release(site, probe, system_of(probe))
        if not found["faults"] and Release.parse(found["version"]) != wanted:
            cause = f"the newest on offer is {found['version']}, and the inventory asks for {wanted}"
            report.refuse(
                "Slurm", cause, "Put those packages in the repository, or correct the version.", [host]
            )
    head = fetched[site.controller]
    new, old = (
        Release.parse(head["version"]),
        Release.parse(survey.probes[site.controller]["slurm"]["version"] or ""),
    )
    if new == old:
        return
    for host, found in fetched.items():
        if found["old_steps"]:
            jobs = ", ".join(found["old_steps"][:10])
            cause = f"job {jobs} still runs on the Slurm from before the last upgrade"
            report.refuse(
                "Slurm", cause, "Wait until it has ended: the new one may be too far ahead.", [host]
            )
    for node, version in head["node_versions"].items():
        own = Release.parse(version)
        if node not in fetched and own in release.KNOWN and not release.can_serve(new, own):
            cause = f"this run does not reach it, and a {new} controller cannot serve its {own}"
            report.refuse("Slurm", cause, "Bring it back and upgrade it first, or remove it.", [node])
