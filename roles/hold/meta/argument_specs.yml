---
argument_specs:
  main:
    short_description: Drains new nodes, and nodes that have lost hardware.
    options: {}
