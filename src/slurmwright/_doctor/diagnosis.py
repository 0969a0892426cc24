"""Puts the doctor's findings into words, and into its JSON report."""

from typing import Any

from slurmwright._doctor import members, slurm
from slurmwright._doctor.case import Case
from slurmwright._model.faults import name_hosts

_FORMAT = 1


def plan_examination(case: Case) -> dict[str, Any]:
    return {
        host: {
            "names": case.names_to_resolve(host),
            "ports": {target: list(place) for target, place in case.ports_to_try(host).items()},
        }
        for host in case.probes
    }


def diagnose(case: Case) -> dict[str, Any]:
    alike: dict[tuple[str, str, str], list[str]] = {}
    for finding in (*members.find_faults(case), *slurm.find_faults(case)):
        alike.setdefault((finding.kind, finding.cause, finding.fix), []).append(finding.host)
    findings = [
        {"kind": kind, "hosts": hosts, "cause": cause, "fix": fix}
        for (kind, cause, fix), hosts in alike.items()
    ]
    drained = case.live.get("drained", {})
    count = f"{len(findings)} fault{'s' * (len(findings) > 1)}:" if findings else "no fault."
    lines = [
        f"Examined {name_hosts(case.exams) or 'no host'}, and found {count}",
        *(
            f"- {kind} ({name_hosts(hosts)}): {cause}.\n  Fix: {fix}"
            for (kind, cause, fix), hosts in alike.items()
        ),
        *(f"Out of service: {name} ({reason})" for name, reason in drained.items()),
    ]
    return {
        "text": "\n".join(lines),
        "report": {"format": _FORMAT, "examined": list(case.exams), "findings": findings, "drained": drained},
        "json_path": case.site.operations.doctor_json,
    }
