---
- name: Skip hosts that entered no role
  ansible.builtin.meta: end_role
  when: ansible_check_mode or _slurm_receipts | length == 0

- name: Save receipts, so that the next run can skip these roles
  slurmwright_receipts:
    receipts: "{{ _slurm_receipts }}"
  # They only spare the next run work, and say nothing of the cluster.
  changed_when: false

- name: Clear the list of unsaved receipts
  ansible.builtin.set_fact:
    _slurm_receipts: []
