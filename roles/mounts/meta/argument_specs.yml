---
argument_specs:
  main:
    short_description: Mounts the shared file systems, makes slurmd wait for them, and installs `diskusage_report`.
    author: Slurmwright
    options:
      slurm_storage:
        type: dict
        description: The shared file systems by name, each with its server, its quotas and its purge.
