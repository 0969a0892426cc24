---
argument_specs:
  main:
    short_description: Archives the munge key, the controller's state, our records and the database, now or on a timer.
    options:
      slurm_backup_dir:
        type: str
        default: /var/backups/slurmwright
        description: Where the controller keeps its archives.
      slurm_backup_to:
        type: raw
        default: ~/slurmwright-backups
        description: Where backup.yml puts a copy on the control machine. With false, it makes none.
      slurm_backup_schedule:
        type: raw
        description: When the controller makes one by itself, as systemd's OnCalendar takes it.
      slurm_backup_keep:
        type: int
        default: 14
        description: How many of the timer's archives stay.
