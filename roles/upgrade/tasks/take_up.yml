---
- name: Take up a swap that an earlier run left open
  slurmwright_swap:
    step: take_up
  register: _upgrade_begun
  ignore_unreachable: true
  when: not ansible_check_mode

- name: Wait for that swap
  ansible.builtin.import_tasks: wait.yml
