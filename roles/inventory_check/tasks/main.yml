---
- name: Check the inventory
  _slurm_plan:
    stage: inventory
  register: _slurm_inventory
  run_once: true
