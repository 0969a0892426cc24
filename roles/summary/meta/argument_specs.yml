---
argument_specs:
  main:
    short_description: Prints what the cluster now is.
    options: {}
