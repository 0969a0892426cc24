---
- name: Skip other hosts, and a controller that is up to date
  ansible.builtin.meta: end_role
  when: >-
    not (_backup_is_timed or 'backup' in _slurm_host.has_run)
    or _backup_manages | _is_settled(role_path, _slurm_host.settled)

- name: Check that systemd understands slurm_backup_schedule
  ansible.builtin.command:
    argv: [systemd-analyze, calendar, "--", "{{ _backup.schedule }}"]
  changed_when: false
  check_mode: false
  when: _backup_is_timed

- name: Stop a timer that is no longer wanted
  slurmwright_daemon:
    name: "{{ _backup_manages.services | first }}"
    running: false
  when: not _backup_is_timed

- name: Install the backup program and its timer
  slurmwright_files:
    files: "{{ _backup_manages.files }}"
  register: _backup_files

- name: Record which disk holds the backup folder
  ansible.builtin.command: /usr/local/sbin/slurmwright-backup --note-disk
  changed_when: false
  when: _backup_is_timed

- name: Start the timer
  slurmwright_daemon:
    name: "{{ _backup_manages.services | first }}"
    restart: "{{ _backup_timer in _backup_files.written }}"
  when: _backup_is_timed

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_backup_manages | _receipt(role_path)] }}"
