---
argument_specs:
  main:
    short_description: Tries a change on a copy of the job queue, and prints the plan.
    description: It refuses a change that would end a running job, or keep a waiting job from ever starting.
    author: Slurmwright
    options: {}
