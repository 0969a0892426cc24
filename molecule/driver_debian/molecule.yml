---
# A V100 with no driver. Debian's real packages go in, and DKMS builds a module that a container cannot load.
ansible:
  env:
    LAB_OPTIONS: --compute 1 --no-driver
provisioner:
  inventory:
    group_vars:
      all:
        slurm_manage_nvidia_driver: true
        slurm_accept_licenses: [nvidia]
scenario:
  test_sequence: [destroy, create, verify, destroy]
