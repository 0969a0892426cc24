---
argument_specs:
  main:
    short_description: Replaces the munge key on every host, and goes back to the old key if that fails.
    author: Slurmwright
    options: {}
