---
- name: Take the cluster's lock
  _slurm_lock:
  delegate_to: "{{ _slurm_inventory.plan.controller }}"
  run_once: true
  when: not ansible_check_mode
