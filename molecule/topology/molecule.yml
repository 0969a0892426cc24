---
# ibsim plays an InfiniBand fabric. Its draft goes live with jobs running, and a node is added. The tests run in order.
ansible:
  env:
    LAB_OPTIONS: --compute 3
