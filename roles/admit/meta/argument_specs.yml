---
argument_specs:
  main:
    short_description: Checks nodes that we drained, and lets them take jobs.
    options: {}
