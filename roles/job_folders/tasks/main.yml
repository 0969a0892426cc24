---
# Earlier scripts stay, since slurmd calls them until it has read its new files, and after a roll-back.
- name: Skip other hosts, and nodes that are up to date
  ansible.builtin.meta: end_role
  when: >-
    not _slurm_host.is_node
    or not (_job_folders.scripts or 'job_folders' in _slurm_host.has_run)
    or _job_folders_manages | _is_settled(role_path, _slurm_host.settled)

- name: Install the prolog, the epilog and the task prolog
  slurmwright_files:
    files: "{{ _job_folders_manages.files }}"
    create_if_missing: "{{ _job_folders_manages.create_if_missing }}"

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_job_folders_manages | _receipt(role_path)] }}"
