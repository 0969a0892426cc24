---
argument_specs:
  main:
    short_description: Rehearses the change on a copy of the queue, and prints the plan
    options: {}
