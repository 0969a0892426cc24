---
argument_specs:
  main:
    short_description: Looks for the usual faults of a cluster, and changes nothing.
    options:
      slurm_doctor_json:
        type: path
        description: A file on the control machine to write the findings to.
