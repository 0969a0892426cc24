---
argument_specs:
  main:
    short_description: Keeps other runs out until this one ends.
    options: {}
