---
- name: Leave hosts that are already right
  ansible.builtin.meta: end_role
  when: not _slurm_config_needs_copy or _slurm_config_manages | _is_settled(role_path, _slurm_host.settled)

- name: Write slurm.conf, gres.conf and cgroup.conf
  _slurm_files:
    files: "{{ _slurm_config_manages.files }}"
    change: "{{ _slurm_change.id | default(omit) }}"

- name: Note what the host now holds
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_slurm_config_manages | _receipt(role_path)] }}"
