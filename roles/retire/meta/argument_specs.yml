---
argument_specs:
  main:
    short_description: Stops slurmd on a removed node, and wipes its munge key.
    options: {}
