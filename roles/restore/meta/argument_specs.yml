---
argument_specs:
  main:
    short_description: Restores the job queue, the munge key, Slurmwright's records and the database from a backup.
    description: It restores only when restore.yml runs it.
    author: Slurmwright
    options:
      slurm_restore_from:
        type: str
        description: The backup archive to restore, on the control machine.
      slurm_restore_overwrite:
        type: list
        description: What a restore may overwrite on the controller, out of state and database. Only with -e.
