"""What a host that was built by hand needs before the other roles can treat it like any other."""

from slurmwright._cluster.feature import Feature, Plan, Run
from slurmwright._cluster.take_over import location_record


def _plan_host(run: Run, host: str) -> Plan:
    installed = run.survey.probes[host]["slurm"]
    prefix, folder = installed["prefix"], installed["config_folder"]
    plan = {
        "location": [location_record(prefix, folder)] if installed["packaging"] == "source" else [],
        "config_folder": None if folder == "/etc/slurm" else folder,
        "is_node": host in run.site.listed_nodes,
    }
    return {
        "take_over": plan if run.site.takes_over else None,
        "slurm_prefix": "/usr" if run.survey.is_upgrading else prefix,
    }


FEATURE = Feature(plan_host=_plan_host)
