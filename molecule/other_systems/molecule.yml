---
# For the two stand-ins: what Ubuntu and EL do that Debian does not. No host has a driver at first.
ansible:
  env:
    LAB_OPTIONS: --no-driver --gpu 'node1:0=NVIDIA H100 80GB HBM3' --gpu 'node2:0=NVIDIA H100 80GB HBM3'
provisioner:
  inventory:
    group_vars:
      all:
        slurm_accept_licenses: [nvidia]
scenario:
  test_sequence: [destroy, create, verify, destroy]
