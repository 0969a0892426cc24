---
- name: Skip hosts that are up to date
  ansible.builtin.meta: end_role
  when: _slurm_host.time is none or _time_sync_manages | _is_settled(role_path, _slurm_host.settled)

- name: Configure and start the time daemon
  slurmwright_daemon:
    name: "{{ _time_sync_manages.services | first }}"
    files: "{{ _time_sync_manages.files }}"
    # Debian removes it for chrony, but cannot stop it while we keep packages from starting daemons.
    instead_of: "{{ 'systemd-timesyncd' if _slurm_host.time.daemon == 'chrony' else omit }}"
    read_at_start: "{{ [_time_sync_chrony_conf.path] if _slurm_host.time.is_configured else [] }}"
    read_at_reload: "{{ [_time_sync_members.path] if _slurm_host.time.is_configured else [] }}"
    reload_command: [sh, -c, "{ echo deny all; grep ^allow {{ _time_sync_members.path }}; } | chronyc"]

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_time_sync_manages | _receipt(role_path)] }}"
