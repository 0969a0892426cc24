---
# One GPU job runs on node1, one waits, and the admin has drained node2. The tests change the cluster around them.
ansible:
  env:
    LAB_OPTIONS: --compute 3
