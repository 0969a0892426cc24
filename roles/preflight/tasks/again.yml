---
- name: Probe the hosts
  ansible.builtin.import_tasks: look.yml

- name: Check the hosts again, and plan anew
  _slurm_plan:
    stage: hosts
  register: _slurm_hosts
  run_once: true
