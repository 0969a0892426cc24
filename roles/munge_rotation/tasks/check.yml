---
- name: Check that no job would be cut off
  _slurm_plan:
    stage: rotation
  register: _slurm_rotation
  run_once: true

- name: Select the hosts that answered
  ansible.builtin.group_by:
    key: _slurm_rekeyed
  changed_when: false
  when: inventory_hostname in _slurm_rotation.plan.hosts
