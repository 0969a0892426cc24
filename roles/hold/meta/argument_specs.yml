---
argument_specs:
  main:
    short_description: Drains nodes that must not take jobs yet, such as new ones and those that have lost hardware.
    author: Slurmwright
    options: {}
