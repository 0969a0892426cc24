---
argument_specs:
  main:
    short_description: Takes a lock on the controller, so that only one run changes the cluster at a time.
    author: Slurmwright
    options: {}
