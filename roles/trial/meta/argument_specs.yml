---
argument_specs:
  main:
    short_description: Prints the plan, and tries the new files on a slurmctld that is cut off from the cluster.
    options: {}
