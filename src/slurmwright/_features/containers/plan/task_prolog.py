"""Some Slurms start the task prolog through slurmstepd, which cannot run inside a job's container."""

import re

from slurmwright._base.release import Release
from slurmwright._cluster.feature import Run
from slurmwright._cluster.slurm_versions import wanted_version
from slurmwright._cluster.system_checks import system_of

_FIRST_SOUND_PATCH = {Release(24, 11): 6, Release(25, 5): 1}


def check_hosts(run: Run) -> None:
    site = run.site
    if site.containers is None or not (site.job_folders.for_jobs or "TaskProlog" in site.job_folders.chained):
        return
    for host in (host for host in run.releases if host in site.nodes):
        release = run.release_to_serve(host)
        # Maintenance and a patch make nothing worse, and the patch may be the cure.
        is_left_alone = run.survey.is_maintenance and release == run.releases[host]
        if is_left_alone or _lowest_patch(run, host, release) >= _FIRST_SOUND_PATCH.get(release, 0):
            continue
        sound = f"{release}.{_FIRST_SOUND_PATCH[release]}"
        cause = (
            f"before {sound}, Slurm {release} fails each step in a pyxis container if there is a task prolog"
        )
        if site.job_folders.for_jobs:
            fix = f"Turn slurm_job_tmpdir or pyxis off until the nodes have {sound}, as from slurm_build."
            run.report.refuse("slurm_pyxis_package", f"{cause}, and slurm_job_tmpdir needs one", fix, [host])
        else:
            # A site may have mounted slurmstepd's libraries into its containers.
            run.report.warn("slurm_config.TaskProlog", f"{cause}.", [host])


def _lowest_patch(run: Run, host: str, release: Release) -> int:
    """A host that has yet to get this release gets the tarball's patch, or at least the controller's."""
    probes = run.survey.probes
    versions = (
        probes[host]["slurm"]["version"],
        wanted_version(run.site, system_of(probes[host])),
        probes[run.site.controller]["slurm"]["version"],
    )
    version = next((each for each in versions if each and Release.parse(each) == release), "")
    patch = re.search(r"\d\d\.\d\d?\.(\d+)", version)
    return int(patch[1]) if patch else 0
