---
# What `make demo-full` builds.
ansible:
  env:
    LAB_OPTIONS: --full
