---
# Accounts, QOS and reservations as they change over time. node1 also plays the site's own database server.
ansible:
  env:
    LAB_OPTIONS: --compute 2
provisioner:
  inventory:
    group_vars:
      all:
        slurm_accounting: true
        slurm_database_memory: 128M
        slurm_ssh_adopt: true
        slurm_users:
          Alice: {uid: 2001}
scenario:
  test_sequence: [destroy, create, check, converge, idempotence, verify, destroy]
