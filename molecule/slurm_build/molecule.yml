---
# Slurm built from the tarball in Debian's source package, in place of Debian's own packages.
provisioner:
  inventory:
    group_vars:
      all:
        slurm_backup_to: false
        slurm_accounting: true
        slurm_database_memory: 128M
        slurm_ssh_adopt: true
        slurm_accounts:
          lab: {Users: [demo]}
scenario:
  test_sequence: [destroy, create, verify, destroy]
