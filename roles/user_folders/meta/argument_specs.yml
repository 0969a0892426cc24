---
argument_specs:
  main:
    short_description: Creates home, scratch and project folders, sets their quotas, and sets up the purge of scratch.
    description: Its settings are in `slurm_storage`.
    author: Slurmwright
    options: {}
