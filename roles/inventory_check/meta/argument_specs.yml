---
argument_specs:
  main:
    short_description: Reads and checks the inventory, and contacts no host.
    options:
      slurm_force_keys:
        type: list
        description: Names of Slurm keys to write without checking, such as those of a newer Slurm.
