---
argument_specs:
  main:
    short_description: Packs the home of someone who has left into an archive, and removes it.
    author: Slurmwright
    options: {}
