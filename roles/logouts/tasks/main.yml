---
- name: Skip other hosts, and nodes that are up to date
  ansible.builtin.meta: end_role
  when: not _slurm_host.is_node or _logouts_manages | _is_settled(role_path, _slurm_host.settled)

- name: Keep a job's shared memory and runtime folder when its owner logs out
  slurmwright_logind:
    files: "{{ _logouts_manages.files }}"

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_logouts_manages | _receipt(role_path)] }}"
