---
# An H100 with an NVSwitch and no driver, and a mock of NVIDIA's repository on the controller.
ansible:
  env:
    LAB_OPTIONS: --compute 1 --no-driver --gpu 'node1:0=NVIDIA H100 80GB HBM3'
provisioner:
  inventory:
    group_vars:
      all:
        slurm_accept_licenses: [nvidia]
scenario:
  test_sequence: [destroy, create, verify, destroy]
