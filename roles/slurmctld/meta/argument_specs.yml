---
argument_specs:
  main:
    short_description: Runs the controller, and restarts or reconfigures it when a change needs that.
    options: {}
