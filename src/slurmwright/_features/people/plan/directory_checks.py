"""Checks that every host has the directory, and gives the same ids for its people."""

from slurmwright._base.faults import describe_sides, name_some
from slurmwright._base.grouping import grouped
from slurmwright._cluster import enrolment
from slurmwright._cluster.feature import Run

_SETTING = "slurm_directory"


def check_directory(run: Run) -> None:
    if (directory := run.site.people.directory) is None:
        return
    hosts = [host for host in run.survey.prepared if host not in run.survey.site_roles.awaiting_first]
    probes = {host: run.survey.probes[host]["people"] for host in hosts}
    for host, probe in probes.items():
        if directory.keys and probe["sssd"] == "sites":
            fix = "To use that one, give only groups. To replace it, move /etc/sssd/sssd.conf away."
            run.report.refuse(f"{_SETTING}.uri", "the host has an sssd.conf of the site's own", fix, [host])
        elif not directory.keys and probe["sssd"] is None:
            fix = "Join the host with sssd first, as in a site role. For plain LDAP, give uri and base."
            run.report.refuse(
                _SETTING, "it has no uri, and the host does not look users up through sssd", fix, [host]
            )
        elif not directory.keys:
            for group in (name for name in directory.groups if f"the group {name}" not in probe["sample"]):
                fix = "Write it as getent group takes it, and check that the host is joined: id NAME."
                run.report.refuse(f"{_SETTING}.groups", f"sssd does not know {group}", fix, [host])
    for what in sorted({what for probe in probes.values() for what in probe["sample"]}):
        sides = grouped(
            (str(probe["sample"][what]), host) for host, probe in probes.items() if what in probe["sample"]
        )
        if len(sides) > 1:
            fix = "Give the hosts the same id mapping in sssd.conf, and run sss_cache -E."
            run.report.refuse(_SETTING, f"the id of {what} is {describe_sides(sides)}", fix)
    namesakes = enrolment.seen_by_controller(run.site, run.survey)["namesakes"]
    if namesakes and not directory.keys:
        cause = f"it has other people named {name_some(namesakes)}, who could open the local accounts"
        run.report.refuse(
            _SETTING, cause, "Add the names to filter_users in sssd.conf on every host, and restart sssd."
        )
    _check_new_groups(run, directory.groups)


def _check_new_groups(run: Run, groups: list[str]) -> None:
    """A slip in a name must not shut the old group's people out."""
    seen, before = (
        enrolment.seen_by_controller(run.site, run.survey),
        enrolment.last_applied(run.site, run.survey),
    )
    earlier = before["directory"]["named"] if before and before["directory"] else []
    if earlier and not seen["is_live"] and not set(groups) <= set(earlier):
        cause = f"they have changed, and {'; '.join(seen['faults']) or 'the directory cannot be asked'}"
        run.report.refuse(f"{_SETTING}.groups", cause, "Check the names, and that the server is up.")
