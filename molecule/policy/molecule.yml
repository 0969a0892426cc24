---
# Every key of sacctmgr, temporary limits, a reserved GPU, nodes with owners, and a second admin.
ansible:
  env:
    LAB_OPTIONS: --compute 2
provisioner:
  inventory:
    group_vars:
      all:
        slurm_accounting: true
        slurm_database_memory: 128M
        slurm_manage_login: true
        slurm_qos: {normal: {}}
        slurm_partitions: {main: {Default: true}, Short: {}}
        slurm_groups:
          vision: {gid: 3000}
        slurm_users:
          ada: {uid: 2001, groups: [vision]}
          bob: {uid: 2002}
