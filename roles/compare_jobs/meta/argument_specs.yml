---
argument_specs:
  main:
    short_description: Fails the run if a job was lost while it held the lock
    options: {}
