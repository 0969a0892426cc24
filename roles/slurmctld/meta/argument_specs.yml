---
argument_specs:
  main:
    short_description: Starts slurmctld, and restarts or reconfigures it when a change needs that.
    author: Slurmwright
    options: {}
