---
- name: Skip clusters with no mirror or certificates of their own, and hosts that are up to date
  ansible.builtin.meta: end_role
  when: >-
    not (_downloads.certificates or _downloads.pip or 'downloads' in _slurm_host.has_run)
    or _downloads_manages | _is_settled(role_path, _slurm_host.settled)

- name: Set up the site's certificates and pip's index
  slurmwright_files:
    files: "{{ _downloads_manages.files }}"

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_downloads_manages | _receipt(role_path)] }}"
