---
argument_specs:
  main:
    short_description: Proves that the nodes have registered and that jobs run, and prints the summary.
    options:
      slurm_registration_timeout:
        type: int
        default: 120
        description: Seconds to wait for the nodes to register.
