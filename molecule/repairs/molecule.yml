---
# A working cluster. Each test breaks or changes something, and sees what site.yml makes of it.
ansible:
  env:
    LAB_OPTIONS: --compute 2
