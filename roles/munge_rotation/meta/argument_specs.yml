---
argument_specs:
  main:
    short_description: Gives every member a new munge key, or goes back to the old one.
    options: {}
