"""cluster-notebook, and the guide's part on interactive work."""

from slurmwright._base.templating import render_template
from slurmwright._cluster.feature import Feature, Plan, Run


def _plan_host(run: Run, host: str) -> Plan:
    is_wanted = run.site.access.manages_login or bool(run.site.software.named("jupyterlab"))
    return {"has_notebook": is_wanted and host in run.site.submit_hosts}


FEATURE = Feature(
    plan_host=_plan_host,
    guide=lambda site, cluster: [
        render_template(
            "guide/notebook.md",
            site=site,
            has_gpus=bool(cluster.gpus_by_type),
            salloc_moves="use_interactive_step" in cluster.settings.get("LaunchParameters", ""),
        )
    ],
)
