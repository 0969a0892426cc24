---
- name: Skip hosts that are not only for logins
  ansible.builtin.meta: end_role
  when: ansible_check_mode or 'slurm_login' not in group_names or 'slurm_controller' in group_names

- name: Check that login hosts reach the controller
  ansible.builtin.command: "{{ _slurm_host.slurm_prefix }}/bin/sinfo --summarize"
  changed_when: false
