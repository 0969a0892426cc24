---
- name: Keep receipts for the next run
  _slurm_receipts:
    receipts: "{{ _slurm_receipts }}"
  when: _slurm_receipts | length > 0 and not ansible_check_mode
