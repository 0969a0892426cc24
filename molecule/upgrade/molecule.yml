---
# upgrade.yml on a busy cluster with accounting. ../_shared/make-newer-slurm says where the packages come from.
provisioner:
  inventory:
    group_vars:
      all:
        slurm_backup_to: false
        slurm_accounting: true
        slurm_database_memory: 128M
        # The newer packages have no NVML plugin.
        slurm_gres: [{AutoDetect: "off"}]
        slurm_job_tmpdir: true
        slurm_ssh_adopt: true
        slurm_accounts:
          lab: {Users: [demo]}
