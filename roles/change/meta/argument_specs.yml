---
argument_specs:
  main:
    short_description: Opens the change on the controller, so that it can be rolled back or finished.
    options:
      slurm_allow_job_loss:
        type: bool
        default: false
        description: Make a change although it would end or strand jobs. Only with -e.
