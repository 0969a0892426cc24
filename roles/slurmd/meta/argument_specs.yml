---
argument_specs:
  main:
    short_description: Starts slurmd on the compute nodes, and restarts it when a change needs that.
    author: Slurmwright
    options: {}
