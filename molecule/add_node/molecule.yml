---
# The tests add a second node while a job runs on the first.
ansible:
  env:
    LAB_OPTIONS: --compute 1
