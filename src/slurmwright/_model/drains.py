"""The reasons that we drain nodes with. A drain is ours only if its reason starts with one of these.

They stay in Slurm's state, so later releases must know each of them.
"""

NEW = "slurmwright: new, and not checked yet"
HARDWARE = "slurmwright: hardware: "
HEALTH = "slurmwright: health: "
MAINTENANCE = "slurmwright: maintenance"
REMOVAL = "slurmwright: being removed"
BEHIND = "slurmwright: lacks the job scripts, until site.yml reaches it"
