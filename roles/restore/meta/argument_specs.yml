---
argument_specs:
  main:
    short_description: Brings a backup's queue, records, key and database back to the controller.
    options:
      slurm_restore_from:
        type: str
        description: The archive, on the control machine.
      slurm_restore_overwrite:
        type: list
        description: The parts to replace although the controller has them. They are state and database. Only with -e.
