---
argument_specs:
  main:
    short_description: Runs munged, and proves that each host decodes the controller's credentials.
    options: {}
