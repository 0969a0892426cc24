---
# What an admin gets who sets nothing for safety: who has access, what stays secret, and what a run says and keeps.
ansible:
  env:
    LAB_OPTIONS: --ssh-user admin
provisioner:
  inventory:
    group_vars:
      all:
        slurm_accounting: true
        slurm_database_memory: 128M
        slurm_registration_timeout: 30
        slurm_config: {PrivateData: usage}
        slurm_partitions:
          main: {MaxTime: "2:00:00"}
        slurm_qos:
          short: {MaxWall: "10"}
        slurm_users:
          ada: {uid: 2001}
        slurm_accounts:
          students: {Users: [demo, ada], GrpTRES: {gpu: 3}, QOS: [normal, short]}
scenario:
  test_sequence: [destroy, create, converge, idempotence, verify, destroy]
