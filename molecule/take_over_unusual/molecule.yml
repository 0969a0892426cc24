---
# The samples in tests/samples/unusual/, one after the other: node3 alone, then node0 with node1, and with node2.
ansible:
  env:
    LAB_OPTIONS: >-
      --compute 3
      --gpu 'node1:0=Tesla V100-SXM2-16GB' --gpu 'node1:1=Tesla T4' --gpu 'node1:2=Tesla V100-SXM2-16GB'
      --gpu 'node2:0=NVIDIA A100-SXM4-40GB' --gpu 'node2:1=NVIDIA A100-SXM4-40GB'
scenario:
  test_sequence: [destroy, create, verify, destroy]
