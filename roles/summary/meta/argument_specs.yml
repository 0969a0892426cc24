---
argument_specs:
  main:
    short_description: Prints the state of the cluster, and fails the run if a node cannot take jobs.
    author: Slurmwright
    options: {}
