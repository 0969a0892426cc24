---
- name: Skip other hosts, and those that are up to date
  ansible.builtin.meta: end_role
  when: >-
    not (_slurm_host.caps or 'guide' in _slurm_host.has_run)
    or _guide_manages | _is_settled(role_path, _slurm_host.settled)

- name: Write the guide, its examples and the message of the day
  slurmwright_files:
    files: "{{ _guide_manages.files }}"
    remove: "{{ _guide_manages.other_paths }}"

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_guide_manages | _receipt(role_path)] }}"
