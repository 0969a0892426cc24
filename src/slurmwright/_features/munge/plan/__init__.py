"""The munge key: which one the cluster has, which hosts need it, and who still holds it."""

from collections.abc import Iterator

from slurmwright._cluster.examination import Case, Finding
from slurmwright._cluster.feature import Feature, Plan, Run
from slurmwright._features.munge import settings
from slurmwright._features.munge.plan import departures
from slurmwright._features.munge.plan.key import plan_key


def _plan(run: Run) -> Plan:
    key = plan_key(run)
    departed = departures.plan_departures(run, key.fingerprint)
    return {
        "munge": {"source": key.source, "holder": key.holder},
        "departed": departed,
        "keys_at_large": departures.describe(departed.keys() - run.survey.request.nodes_if("remove_node")),
    }


def _plan_host(run: Run, host: str) -> Plan:
    wanted, probe = plan_key(run).fingerprint, run.survey.probes[host]
    return {
        "needs_munge_key": wanted is None or wanted != probe["munge_key"] or probe["is_rotating_key"],
        "munged_is_stale": not probe["munged_holds_key"],
    }


def _find_faults(case: Case) -> Iterator[Finding]:
    right = case.exams[case.site.controller]["key"] if case.site.controller in case.exams else None
    for host, exam in case.exams.items():
        if right and exam["key"] != right:
            cause = "its munge key differs from the controller's" if exam["key"] else "it has no munge key"
            yield Finding("munge_key", host, cause, "Run site.yml, which hands out the cluster's key.")
        if exam["munged_holds_key"] is False:
            cause = "munged still holds an older key than /etc/munge/munge.key, which it reads only at start"
            yield Finding("munged_stale", host, cause, "Run systemctl restart munge there.")

    for host, key in case.live["departed"].items() if case.live else ():
        if host not in case.site.members and key == case.probes[case.site.controller]["munge_key"]:
            yield Finding(
                "key_at_large", host, departures.HOLDS_KEY, departures.HOW_TO_REVOKE, stops_jobs=False
            )


FEATURE = Feature(
    read_settings=settings.read_munge,
    check_hosts=_plan,
    plan=_plan,
    plan_host=_plan_host,
    packages=lambda run, host: ["munge"],
    find_faults=_find_faults,
)
