---
- name: Skip clusters with no software, and hosts that are up to date
  ansible.builtin.meta: end_role
  when: >-
    not (_software_manages.tree or _slurm_host.nccl_config or 'software' in _slurm_host.has_run)
    or _software_manages | _is_settled(role_path, _slurm_host.settled)

- name: Install the software and write its modules
  ansible.builtin.include_tasks: install.yml
  when: _software_manages.tree is not none

- name: Write nccl.conf
  slurmwright_files:
    files: "{{ _software_manages.files }}"

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: >-
      {{ _slurm_receipts + [_software_manages | _receipt(role_path, _software_found.measure | default({}))] }}
