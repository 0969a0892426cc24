---
- name: Look at the hosts
  ansible.builtin.import_tasks: look.yml

- name: Check the hosts before any change
  _slurm_plan:
    stage: hosts
  register: _slurm_hosts
  run_once: true
