---
argument_specs:
  main:
    short_description: Puts the last working Slurm files back after a change has failed, and fails the run.
    author: Slurmwright
    options: {}
