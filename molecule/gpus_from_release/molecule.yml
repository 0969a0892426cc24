---
# The last release builds a cluster, and this checkout gives it all that it has for GPUs while a GPU job runs.
ansible:
  env:
    LAB_OPTIONS: >-
      --compute 3
      --gpu 'node2:1=NVIDIA A100-SXM4-40GB' --gpu 'node2:0=NVIDIA A100-SXM4-40GB'
      --gpu 'node3:0=NVIDIA A100-SXM4-80GB' --gpu 'node3:1=DGX Display'
scenario:
  test_sequence: [destroy, create, verify, destroy]
