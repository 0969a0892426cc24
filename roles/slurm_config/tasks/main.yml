---
- name: Leave hosts that are already right
  ansible.builtin.meta: end_role
  when: not _slurm_config_needs_copy or _slurm_config_manages | _is_settled(role_path, _slurm_host.settled)

- name: Write slurm.conf, gres.conf and cgroup.conf
  _slurm_files:
    files: "{{ _slurm_config_manages.files }}"
    validate: "{{ omit if ansible_check_mode and not _slurm_probe.slurm.version else _slurm_config_parse }}"
  register: _slurm_config_files
  vars:
    _slurm_config_parse: [env, "SLURM_CONF={folder}/slurm.conf", scontrol, show, hostnames, any]

- name: Note what the host now holds
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_slurm_config_manages | _receipt(role_path)] }}"
