---
argument_specs:
  main:
    short_description: Writes the users' guide to this cluster, its example jobs and the message of the day.
    author: Slurmwright
    options:
      slurm_guide_notes:
        type: str
        description: Text of your own for the top of the guide, such as whom to ask.
