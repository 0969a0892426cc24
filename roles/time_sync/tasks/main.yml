---
- name: Skip hosts that are up to date
  ansible.builtin.meta: end_role
  when: _slurm_host.time is none or _time_sync_manages | _is_settled(role_path, _slurm_host.settled)

- name: Point chrony at the time servers
  slurmwright_files:
    files: "{{ _time_sync_manages.files }}"
  register: _time_sync_files
  when: _time_sync_manages.files | length > 0

# Debian removes it for chrony, but cannot stop it while we keep packages from starting daemons.
- name: Stop the systemd-timesyncd that chrony replaced
  slurmwright_daemon:
    name: systemd-timesyncd
    running: false
  when: _slurm_host.time.daemon == "chrony"

- name: Start the time daemon
  slurmwright_daemon:
    name: "{{ _time_sync_manages.services | first }}"
    read_at_start: "{{ [_time_sync_chrony_conf.path] if _slurm_host.time.is_configured else [] }}"
    restart: "{{ _time_sync_chrony_conf.path in _time_sync_files.written | default([]) }}"
    read_at_reload: "{{ [_time_sync_members.path] if _slurm_host.time.is_configured else [] }}"
    reload_command: [sh, -c, "{ echo deny all; grep ^allow {{ _time_sync_members.path }}; } | chronyc"]

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_time_sync_manages | _receipt(role_path)] }}"
