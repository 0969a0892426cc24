---
argument_specs:
  main:
    short_description: Sets Slurm's reservations as the inventory declares them.
    author: Slurmwright
    options:
      slurm_reservations:
        type: dict
        description: Each reservation's nodes, time, and who may use it.
      slurm_prune_reservations:
        type: bool
        default: false
        description: Also remove the reservations that were made by hand.
