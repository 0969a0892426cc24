---
argument_specs:
  main:
    short_description: Swaps a host's Slurm for a newer one, and goes back if that does not work.
    author: Slurmwright
    options:
      slurm_upgrade_batch:
        type: int
        description: >-
          How many nodes upgrade.yml takes at a time, after the first one. Default: a tenth of the nodes.
      slurm_upgrade_in_place:
        type: bool
        default: false
        description: >-
          Swap slurmd under running jobs, with no wait. An srun that starts in those seconds fails.
