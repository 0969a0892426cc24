---
argument_specs:
  main:
    short_description: Looks for the usual faults of a cluster, and names the cause and the fix of each.
    description: It changes nothing.
    author: Slurmwright
    options:
      slurm_doctor_json:
        type: path
        description: A file on the control machine to write the findings to.
