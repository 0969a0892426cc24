---
argument_specs:
  main:
    short_description: Drains nodes, and waits until their jobs have ended.
    author: Slurmwright
    options:
      slurm_drain_timeout:
        type: int
        default: 3600
        description: >-
          Seconds to wait for the jobs on a node that is to be removed, maintained or upgraded. A rotation of the
          munge key waits this long for all running jobs, but only 60 s if this is not set.
      slurm_kill_jobs:
        type: bool
        default: false
        description: Cancel the jobs that still run after slurm_drain_timeout. Only with -e.
