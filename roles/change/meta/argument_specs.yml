---
argument_specs:
  main:
    short_description: >-
      Records a change to Slurm's files on the controller, so that it can be rolled back or finished later.
    description: No job starts until the change has been verified.
    author: Slurmwright
    options:
      slurm_allow_job_loss:
        type: bool
        default: false
        description: Make a change although it would end jobs, or keep waiting jobs from starting. Only with -e.
