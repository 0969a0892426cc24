---
# node2's cards are cut into slices and made whole again, while node1 runs jobs. The tests run in order.
ansible:
  env:
    LAB_OPTIONS: --compute 2 --gpu 'node2:1=NVIDIA A100-SXM4-40GB' --gpu 'node2:0=NVIDIA A100-SXM4-40GB'
