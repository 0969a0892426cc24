---
argument_specs:
  main:
    short_description: Drains nodes, and waits until they are empty.
    options:
      slurm_drain_timeout:
        type: int
        default: 3600
        description: >-
          Seconds to wait for the jobs on a node that is to be removed or maintained. A new munge key waits this
          long for all running jobs, but only 60 s if this is not set.
      slurm_kill_jobs:
        type: bool
        default: false
        description: Cancel the jobs that are left after that time. Only with -e.
