---
# What a server's own services, and daemons that die, do to running jobs.
ansible:
  env:
    LAB_OPTIONS: --ssh-user admin
provisioner:
  inventory:
    group_vars:
      all:
        slurm_job_tmpdir: true
        # Otherwise no logout happens on a node: adoption turns pam_systemd off there.
        slurm_ssh_adopt: false
