---
- name: Skip other hosts, and those that are up to date
  ansible.builtin.meta: end_role
  when: >-
    not (_slurm_host.caps or 'login' in _slurm_host.has_run)
    or _login_manages | _is_settled(role_path, _slurm_host.settled)

- name: Cap each user's CPUs, memory and processes
  slurmwright_login_limits:
    caps: "{{ _slurm_host.caps }}"
    users: "{{ _slurm_host.admins.users }}"
    groups: "{{ _slurm_host.admins.groups }}"
  register: _login_caps

- name: Install sq
  slurmwright_files:
    files: "{{ _login_manages.files }}"

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_login_manages | _receipt(role_path, {'paths': _login_caps.paths})] }}"
