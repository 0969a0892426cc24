---
# A controller is destroyed, and rebuilt from its backup while a job runs on.
ansible:
  env:
    LAB_OPTIONS: --compute 2 --ssh-user admin
provisioner:
  inventory:
    group_vars:
      all:
        slurm_accounting: true
        slurm_database_memory: 128M
        slurm_backup_schedule: "Sun 03:30"
        slurm_backup_keep: 2
        slurm_accounts:
          lab: {Users: [demo]}
        slurm_reservations:
          later: {Nodes: node2, Users: [demo], StartTime: "2036-01-01", Duration: "60", Flags: flex}
scenario:
  test_sequence: [destroy, create, converge, idempotence, verify, destroy]
