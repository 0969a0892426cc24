---
# Nodes come and go, and maintenance goes wrong, while one job runs on the first node and one waits.
ansible:
  env:
    LAB_OPTIONS: --compute 1
