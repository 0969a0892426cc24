---
# An admin's ordinary mistakes on a busy cluster. Each test brings the jobs that its mistake would harm.
provisioner:
  inventory:
    group_vars:
      all:
        slurm_accounting: true
        slurm_database_memory: 128M
        slurm_registration_timeout: 30
        slurm_config: {Licenses: "matlab:2"}
        slurm_node: {Features: [fast]}
        slurm_qos: {long: {}}
        slurm_accounts:
          physics: {Users: [demo], QOS: [normal, long]}
