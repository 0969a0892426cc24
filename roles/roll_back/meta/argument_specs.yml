---
argument_specs:
  main:
    short_description: Puts the last good files back after a change that failed, and fails the run.
    options: {}
