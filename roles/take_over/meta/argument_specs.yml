---
argument_specs:
  main:
    short_description: Makes a hand-built host's Slurm reachable under /etc/slurm, and its slurmd safe to restart.
    author: Slurmwright
    options:
      slurm_take_over:
        type: bool
        default: false
        description: Take over hosts whose slurm.conf was written by hand. `slurmwright import` sets it, and it stays.
