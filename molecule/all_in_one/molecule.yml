---
# One host is the controller, the login host and the only node. It has munge installed already.
ansible:
  env:
    LAB_OPTIONS: --compute 0
provisioner:
  inventory:
    group_vars:
      all:
        slurm_skip_unchanged: false
scenario:
  test_sequence: [destroy, create, prepare, converge, idempotence, verify, destroy]
