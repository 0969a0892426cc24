---
# A run is green only if jobs run. Each test keeps them from running in another way, by mistake or on purpose.
ansible:
  env:
    LAB_OPTIONS: --compute 2
