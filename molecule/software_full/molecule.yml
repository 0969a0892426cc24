---
# What `make demo-full` builds.
ansible:
  env:
    LAB_OPTIONS: --full
scenario:
  test_sequence: [destroy, create, converge, idempotence, verify, destroy]
