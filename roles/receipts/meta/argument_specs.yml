---
argument_specs:
  main:
    short_description: Keeps on each host what the roles left there, for the next run to compare with.
    options: {}
