---
- name: Leave other hosts, and a controller that is already right
  ansible.builtin.meta: end_role
  when: ('slurm_controller' not in group_names) or _slurmctld_manages | _is_settled(role_path, _slurm_host.settled)

- name: Set up the service, its folders and its log rotation
  _slurm_files:
    files: "{{ _slurmctld_manages.files }}"
    create_if_missing: "{{ _slurmctld_manages.create_if_missing }}"
  register: _slurmctld_files

# A restart does not hand the new files to the nodes, so the reconfigure follows it too.
- name: Run slurmctld with the current configuration
  _slurm_daemon:
    name: "{{ _slurmctld_manages.services | first }}"
    read_at_start: ["{{ _slurmctld_drop_in }}"]
    restart: "{{ _slurmctld.must_restart or _slurmctld_drop_in in _slurmctld_files.written }}"
    ready_port: "{{ _slurmctld.port }}"
    ready_command: [scontrol, ping]
    reload_command: "{{ ['scontrol', 'reconfigure'] if _slurmctld.must_reconfigure else [] }}"
    log_file: "{{ _slurmctld.log_file }}"

- name: Note that the nodes were told
  _slurm_files:
    files: ["{{ _slurmctld_manages.announced }}"]

- name: Note what the host now holds
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_slurmctld_manages | _receipt(role_path)] }}"
