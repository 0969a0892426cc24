---
argument_specs:
  main:
    short_description: >-
      Records on each host what the roles have set up, so that the next run can skip what is still right.
    author: Slurmwright
    options: {}
