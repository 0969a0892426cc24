"""What SELinux and AppArmor must allow for the features that are on."""

from slurmwright._cluster import system_checks
from slurmwright._cluster.feature import Feature, Plan, Run


def _plan_host(run: Run, host: str) -> Plan:
    site, probe = run.site, run.survey.probes[host]
    has_selinux, has_apparmor = probe["system"]["has_selinux"], probe["system"]["has_apparmor"]
    booleans = {
        # sshd reads each person's keys there.
        "use_nfs_home_dirs": any(s.kind == "home" and s.server != host for s in site.storage),
        "ssh_keysign": site.access.adopts_ssh and host in site.submit_hosts,
    }
    frees_apptainer = has_apparmor and system_checks.system_of(probe).confines_namespaces
    plan = {
        "booleans": [name for name, is_needed in booleans.items() if is_needed and has_selinux],
        "lets_sshd_adopt": has_selinux and site.adopts_ssh_on(host),
        "apptainer_root": site.software.root
        if frees_apptainer and site.software.named("apptainer")
        else None,
    }
    return {"confinement": plan if any(plan.values()) else None}


FEATURE = Feature(plan_host=_plan_host)
