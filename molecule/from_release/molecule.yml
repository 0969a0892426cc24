---
# The last release builds a cluster, and this checkout takes it over with jobs running. See tests/.
provisioner:
  inventory:
    group_vars:
      all:
        slurm_accounting: true
        slurm_database_memory: 128M
        slurm_job_tmpdir: true
        slurm_users:
          ada: {uid: 2001}
        slurm_qos:
          short: {MaxWall: "10"}
        slurm_accounts:
          lab: {Users: [demo, ada], QOS: [normal, short]}
        slurm_reservations:
          later: {Nodes: node2, Users: [demo], StartTime: "2036-01-01", Duration: "60", Flags: flex}
scenario:
  test_sequence: [destroy, create, verify, destroy]
