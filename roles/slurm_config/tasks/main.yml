---
- name: Skip nodes that fetch the files, and hosts that are up to date
  ansible.builtin.meta: end_role
  when: _slurm_host.fetches_files or _slurm_config_manages | _is_settled(role_path, _slurm_host.settled)

- name: Write slurm.conf, gres.conf and cgroup.conf
  slurmwright_files:
    files: "{{ _slurm_config_manages.files }}"
    change: "{{ _slurm_change.id | default(omit) }}"

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_slurm_config_manages | _receipt(role_path)] }}"
