---
argument_specs:
  main:
    short_description: Starts munged, and checks that each host can decode a credential from the controller.
    author: Slurmwright
    options: {}
