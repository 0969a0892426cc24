---
argument_specs:
  main:
    short_description: Runs slurmd on compute nodes, and restarts it when a change needs that.
    options: {}
