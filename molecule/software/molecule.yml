---
# The small part of the stack, in a tree that the hosts share.
ansible:
  env:
    LAB_OPTIONS: --ssh-user admin
provisioner:
  inventory:
    group_vars:
      all:
        slurm_skip_unchanged: false
        slurm_manage_nvidia_driver: true
        slurm_accept_licenses: [nvidia]
        slurm_build_packages: [cmake, make]
        slurm_default_modules: [ripgrep]
        slurm_software:
          - {name: cuda, minimal: true}
          - nccl
          - openmpi
          - python
          - ripgrep
scenario:
  test_sequence: [destroy, create, check, converge, idempotence, verify, destroy]
