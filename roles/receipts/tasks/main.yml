---
- name: Keep receipts for the next run
  _slurm_receipts:
    receipts: "{{ _slurm_receipts }}"
  # They only spare the next run work, and say nothing of the cluster.
  changed_when: false
  when: _slurm_receipts | length > 0 and not ansible_check_mode

- name: Start a new list
  ansible.builtin.set_fact:
    _slurm_receipts: []
  when: _slurm_receipts | length > 0
