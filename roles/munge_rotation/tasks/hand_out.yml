---
- name: Read the key that the admin supplied
  _slurm_plan:
    stage: munge_key
  register: _munge_rotation_supplied
  run_once: true
  no_log: true

- name: Put the new key beside the old one on the controller
  slurmwright_rotate_munge_key:
    step: begin
    is_controller: true
    content: "{{ _munge_rotation_supplied.content or omit }}"
  when: inventory_hostname == _slurm_rotation.plan.controller

- name: Read the new key on the controller
  ansible.builtin.slurp:
    src: /etc/munge/rotation/new
  register: _munge_rotation_new
  delegate_to: "{{ _slurm_rotation.plan.controller }}"
  run_once: true
  no_log: true

- name: Put the new key beside the old one on the other hosts
  slurmwright_rotate_munge_key:
    step: begin
    content: "{{ _munge_rotation_new.content }}"
  when: inventory_hostname != _slurm_rotation.plan.controller
