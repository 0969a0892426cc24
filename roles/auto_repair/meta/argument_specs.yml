---
argument_specs:
  main:
    short_description: Runs a timer on the controller that repairs nodes which the health check drained for a GPU fault.
    author: Slurmwright
    options:
      slurm_auto_repair:
        type: bool
        default: false
        description: Reset the card or reboot a node that has a GPU fault, once its jobs have ended, and resume it.
      slurm_auto_repair_batch:
        type: int
        default: 2
        description: How many nodes may be under repair at a time.
