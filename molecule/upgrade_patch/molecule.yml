---
# A patch upgrade, with a backup controller and a separate login host.
ansible:
  env:
    LAB_OPTIONS: --compute 2 --backup --login
provisioner:
  inventory:
    group_vars:
      all:
        slurm_backup_to: false
        slurm_config: {StateSaveLocation: /home/.slurm-state, SlurmctldTimeout: 10}
