---
argument_specs:
  main:
    short_description: Installs Slurm's NVML plugin on GPU nodes, where the system has it in a package of its own.
    author: Slurmwright
    options: {}
