---
argument_specs:
  main:
    short_description: Brings Slurm's reservations to what the inventory declares.
    options:
      slurm_reservations:
        type: dict
        description: Each reservation's nodes, time, and who may use it.
      slurm_prune_reservations:
        type: bool
        default: false
        description: Also remove the reservations that were made by hand.
