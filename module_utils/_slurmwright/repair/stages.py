"""The stages of an automatic repair. Each is a reason of the node's drain, which both sides can read.

    the health check's drain ─> RESET_DUE ─> RESETTING ──┬─> HEALTHY ─> test job ─> in service
                             └> REBOOTING ───────────────┴─> STILL_FAULTY ─> REBOOTING, or GAVE_UP

They stay in Slurm's state, so later releases must know each of them. Slurm may add words at the end.
"""

PREFIX = "slurmwright: repair: "
# The controller sets these.
RESET_DUE = PREFIX + "waits for its reset"
REBOOTING = PREFIX + "rebooting"
GAVE_UP = PREFIX + "gave up: "
# The node sets these.
RESETTING = PREFIX + "resetting a GPU"
HEALTHY = PREFIX + "waits for its test job"
STILL_FAULTY = PREFIX + "still faulty: "
