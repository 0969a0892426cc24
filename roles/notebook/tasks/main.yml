---
- name: Skip other hosts, and those that are up to date
  ansible.builtin.meta: end_role
  when: >-
    not (_slurm_host.has_notebook or 'notebook' in _slurm_host.has_run)
    or _notebook_manages | _is_settled(role_path, _slurm_host.settled)

- name: Install cluster-notebook
  slurmwright_files:
    files: "{{ _notebook_manages.files }}"

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_notebook_manages | _receipt(role_path)] }}"
