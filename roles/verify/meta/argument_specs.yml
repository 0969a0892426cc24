---
argument_specs:
  main:
    short_description: Proves that the nodes have registered and that jobs run.
    options:
      slurm_registration_timeout:
        type: int
        default: 120
        description: Seconds to wait for the nodes to register.
      slurm_test_jobs:
        type: bool
        default: true
        description: Run test jobs on a new cluster, after a change, and on a node that is to take jobs.
