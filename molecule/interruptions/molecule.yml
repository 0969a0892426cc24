---
# Runs are killed, run twice at once, or fail half-way, while one job runs and one waits.
ansible:
  env:
    LAB_OPTIONS: --compute 2
