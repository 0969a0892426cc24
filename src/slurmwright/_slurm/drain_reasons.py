"""The reasons that we drain nodes with. A drain is ours only if its reason starts with one of these.

They stay in Slurm's state, so later releases must know each of them.
"""

NEW = "slurmwright: new, and not checked yet"
HARDWARE = "slurmwright: hardware: "
HEALTH = "slurmwright: health: "
MAINTENANCE = "slurmwright: maintenance"
REMOVAL = "slurmwright: being removed"
BEHIND = "slurmwright: lacks the job scripts, until site.yml reaches it"
OLD_KEY = "slurmwright: has an old munge key, until site.yml reaches it"
SITE_ROLE = "slurmwright: a site role failed: "
UPGRADE = "slurmwright: waits for upgrade.yml"
MIG = "slurmwright: waits for its new MIG layout"
# module_utils/_slurmwright/repair/stages.py has what follows this.
REPAIR = "slurmwright: repair: "
BURN_IN = "slurmwright: burn-in"
FAILED_BURN_IN = "slurmwright: failed its burn-in: "
# site.yml checks a node that has one of these, and resumes it.
LIFTED_BY_A_RUN = (NEW, HARDWARE, BEHIND, OLD_KEY, SITE_ROLE, UPGRADE, MIG, REPAIR)


def how_to_lift(reason: str) -> str:
    """For a drain that a fault caused."""
    if reason.startswith(HEALTH):
        fix = "Fix the fault. The health check then resumes the node by itself."
        if ": Xid " in reason:
            fix = "Reboot the node, or mend the card and run slurmwright-health --clear-xids there."
        return f"{fix} If slurm_auto_repair is on, it takes this up." if "needs a re" in reason else fix
    if reason.startswith(FAILED_BURN_IN):
        return "Mend it, and run playbooks/burn_in.yml again, with a sound node beside it."
    if reason.startswith(LIFTED_BY_A_RUN):
        return "Mend it, and run site.yml, which checks the node and resumes it."
    return "Mend it, and run scontrol update NodeName=NODE State=RESUME."
