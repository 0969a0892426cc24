---
argument_specs:
  main:
    short_description: Checks the inventory, before any host is contacted.
    author: Slurmwright
    options:
      slurm_force_keys:
        type: list
        description: Names of Slurm keys to write without checking, such as those of a newer Slurm.
