---
argument_specs:
  main:
    short_description: Fails the run if a job was lost during it.
    author: Slurmwright
    options: {}
