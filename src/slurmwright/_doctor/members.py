"""Faults in what the members must have in common: key, clock, ids, names and ports."""

from collections.abc import Iterator

from slurmwright._base.faults import name_hosts
from slurmwright._cluster.survey import why_unseen
from slurmwright._doctor.case import Case, Finding
from slurmwright._features.clocks import plan as clocks
from slurmwright._features.users.plan import RENUMBER

# Below lie each system's own accounts, whose ids may differ. So may nobody's, above.
_USERS_IDS = range(1000, 60000)


def find_faults(case: Case) -> Iterator[Finding]:
    for host, result in case.silent.items():
        fix = "Bring it back, or take a node out with playbooks/remove_node.yml."
        yield Finding("unreachable", host, f"Ansible cannot look at it: {why_unseen(result)}", fix)
    for check in (_keys, _clocks, _ids, _names, _ports):
        yield from check(case)


def _keys(case: Case) -> Iterator[Finding]:
    right = case.exams.get(case.site.controller, {}).get("key")
    for host, exam in case.exams.items():
        if right and exam["key"] != right:
            cause = "its munge key differs from the controller's" if exam["key"] else "it has no munge key"
            yield Finding("munge_key", host, cause, "Run site.yml, which hands out the cluster's key.")
        if exam["munged_holds_key"] is False:
            cause = "munged still holds an older key than /etc/munge/munge.key, which it reads only at start"
            yield Finding("munged_stale", host, cause, "Run systemctl restart munge there.")


def _clocks(case: Case) -> Iterator[Finding]:
    if case.site.controller in case.probes:
        for skew, hosts in clocks.skewed_hosts(case.probes, case.site.controller).items():
            cause = f"against the controller, its clock is {skew}; munge allows 5 minutes"
            fix = "Set the wrong clock (chronyc makestep, or date -s), and check its time servers."
            yield from (Finding("clock_skew", host, cause, fix) for host in hosts)


def _ids(case: Case) -> Iterator[Finding]:
    # The probe leaves out declared users whose ids are right.
    declared = case.site.accounts
    expected = {user.name: [user.uid, declared.groups[user.group]] for user in declared.users}
    head = case.probes.get(case.site.controller, {"users": {}})["users"]
    for name, ids in head.items():
        if name in ("slurm", "munge") or ids[0] in _USERS_IDS:
            expected.setdefault(name, ids)
    for host, probe in case.probes.items():
        for name, (uid, _) in probe["users"].items():
            if name in expected and uid != expected[name][0]:
                cause = f"{name} has uid {uid} there, where the cluster has {expected[name][0]}"
                yield Finding("uid_mismatch", host, cause, f"End its processes, then {RENUMBER}.")


def _names(case: Case) -> Iterator[Finding]:
    is_ours = case.site.manage_hosts_file
    fix = (
        "Run site.yml, and check /etc/hosts and /etc/nsswitch.conf." if is_ours else "Correct the site's DNS."
    )
    for host, exam in case.exams.items():
        if unknown := [name for name, address in exam["addresses"].items() if address is None]:
            yield Finding("name_resolution", host, f"{name_hosts(unknown)} does not resolve there", fix)
        for name, address in exam["addresses"].items():
            own = case.probes[name]["network"]["addresses"] if name in case.probes else None
            if address and own and address not in (*own, case.known[name].address):
                yield Finding(
                    "name_resolution", host, f"{name} resolves to {address}, which is not its address", fix
                )


def _ports(case: Case) -> Iterator[Finding]:
    for host, exam in case.exams.items():
        ports = case.ports_to_try(host) if exam["closed"] else {}
        for target, why in exam["closed"].items():
            daemon, other = target.split()
            port = ports[target][1]
            # A daemon that does not listen, or a name that does not resolve, is a finding of its own.
            if (
                port in case.exams.get(other, {}).get("listening", ())
                and "name" not in why.partition(", ")[2]
            ):
                cause = f"{daemon} listens on {other}, but cannot be reached from there: {why}"
                fix = f"Open TCP port {port} between the members, in every firewall and route."
                yield Finding("blocked_port", host, cause, fix)
