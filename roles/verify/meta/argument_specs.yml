---
argument_specs:
  main:
    short_description: Waits for the nodes to register with slurmctld, and runs a test job on each.
    author: Slurmwright
    options:
      slurm_registration_timeout:
        type: int
        default: 120
        description: Seconds to wait for the nodes to register. After a change, at most half of SlurmdTimeout.
      slurm_test_jobs:
        type: bool
        default: true
        description: >-
          Run a test job, as the user slurm, on each node that has room. Turn it off if your prolog fails for that
          user. New nodes then take jobs untested.
