---
# A second controller, a separate login host, and a state folder in the shared /home.
ansible:
  env:
    LAB_OPTIONS: --compute 2 --backup --login
provisioner:
  inventory:
    group_vars:
      all:
        slurm_skip_unchanged: false
        slurm_config: {StateSaveLocation: /home/.slurm-state, SlurmctldTimeout: 10}
scenario:
  test_sequence: [destroy, create, converge, idempotence, verify, destroy]
