---
argument_specs:
  main:
    short_description: Backs up the munge key, slurmctld's state, Slurmwright's records and the accounting database.
    description: backup.yml makes one archive at once. With a schedule, a systemd timer on the controller makes them.
    author: Slurmwright
    options:
      slurm_backup_dir:
        type: str
        default: /var/backups/slurmwright
        description: Where the controller keeps its archives.
      slurm_backup_to:
        type: raw
        default: ~/slurmwright-backups
        description: Where backup.yml puts a copy on the control machine. If it is false, no copy is made.
      slurm_backup_schedule:
        type: raw
        description: When the controller makes a backup by itself, in the form of systemd's OnCalendar.
      slurm_backup_keep:
        type: int
        default: 14
        description: How many of the scheduled backups are kept.
