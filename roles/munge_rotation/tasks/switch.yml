---
- name: Switch the controller's munged to the key that is {{ _munge_rotation_key }}
  slurmwright_rotate_munge_key:
    step: "{{ _munge_rotation_key }}"
    is_controller: true
    allow_job_loss: "{{ _slurm_rotation.plan.allow_job_loss }}"
  when: inventory_hostname == _slurm_rotation.plan.controller

- name: Switch every other munged to the key that is {{ _munge_rotation_key }}
  slurmwright_rotate_munge_key:
    step: "{{ _munge_rotation_key }}"
  when: inventory_hostname != _slurm_rotation.plan.controller
