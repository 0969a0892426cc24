---
- name: Leave other hosts, and nodes that are already right
  ansible.builtin.meta: end_role
  when: >-
    'slurm_compute' not in group_names
    or (not _slurmd_has_work and _slurmd_manages | _is_settled(role_path, _slurm_host.settled))

- name: Set up the service, its folders and its log rotation
  _slurm_files:
    files: "{{ _slurmd_manages.files }}"
    create_if_missing: "{{ _slurmd_manages.create_if_missing }}"
  register: _slurmd_files

- name: Run slurmd
  _slurm_daemon:
    name: "{{ _slurmd_manages.services | first }}"
    read_at_start: ["{{ _slurmd_drop_in }}"]
    restart: "{{ _slurmd_drop_in in _slurmd_files.written }}"
    ready_port: "{{ _slurmd.port }}"
    reload_command: "{{ ['systemctl', 'reload', 'slurmd'] if _slurmd_must_reload else [] }}"
    log_file: "{{ _slurmd.log_file }}"

# Only now, since a slurmd that ran on them until this restart would have missed them.
- name: Put away local files that would hide the controller's
  _slurm_files:
    put_away: "{{ _slurmd.stale_files }}"
  when: _slurmd.stale_files | length > 0

- name: Note what the host now holds
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_slurmd_manages | _receipt(role_path)] }}"
