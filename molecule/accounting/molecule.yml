---
# Accounting, $SLURM_TMPDIR and SSH into jobs, turned on while the cluster is busy. See tests/conftest.py.
ansible:
  env:
    LAB_OPTIONS: --ssh-user admin
provisioner:
  inventory:
    group_vars:
      all:
        slurm_accounting: true
        slurm_database_memory: 128M
        slurm_job_tmpdir: true
        slurm_ssh_adopt: true
        slurm_admin_groups: [operators]
        slurm_config: {Prolog: /home/site/prolog.d/*}
        slurm_groups:
          vision: {gid: 3000}
          operators: {gid: 3001}
        slurm_users:
          alice: {uid: 2001}
          bob: {uid: 2002, groups: [vision]}
          carol: {uid: 2003, groups: [operators]}
        slurm_qos:
          debug: {MaxWall: "10"}
        slurm_accounts:
          def-alice: {Users: [alice], GrpTRES: {gpu: 1}, Fairshare: 3}
          vision: {Groups: [vision], QOS: [normal, debug]}
        slurm_reservations:
          deadline: {Nodes: node2, Accounts: [vision]}
scenario:
  test_sequence: [destroy, create, verify, destroy]
