---
- name: Skip other hosts, and a controller that is up to date
  ansible.builtin.meta: end_role
  when: >-
    'slurm_controller' not in group_names
    or (not _slurmctld.must_reconfigure and _slurmctld_manages | _is_settled(role_path, _slurm_host.settled))

- name: Set up the service and its log rotation
  slurmwright_files:
    files: "{{ _slurmctld_manages.files }}"
    change: "{{ _slurm_change.id | default(omit) }}"
  register: _slurmctld_files

# A backup's state folder is the primary's, so they take turns.
- name: Create slurmctld's state folder and log file
  slurmwright_files:
    create_if_missing: "{{ _slurmctld_manages.create_if_missing }}"
  throttle: 1

- name: Stop a backup's slurmctld while the saved state moves
  ansible.builtin.systemd_service:
    name: slurmctld
    state: stopped
  when: _slurm_cluster.plan.change.state is not none and _slurm_host.rank == "backup" and not ansible_check_mode

- name: Start or reconfigure slurmctld
  slurmwright_slurmctld:
    read_at_start: ["{{ _slurmctld_drop_in }}"]
    restart: "{{ _slurmctld.must_restart or _slurmctld_drop_in in _slurmctld_files.written }}"
    reconfigure: "{{ _slurmctld.must_reconfigure }}"
    port: "{{ _slurmctld.port }}"
    log_file: "{{ _slurmctld.log_file }}"
    state: "{{ _slurm_cluster.plan.change.state }}"
    dropped_partitions: "{{ _slurm_cluster.plan.change.dropped_partitions }}"
    rehearsal: "{{ _slurm_cluster.plan.change.rehearsal }}"
    run: "{{ _slurm_inventory.scratch }}"
  when: _slurm_host.rank == "primary"

- name: Start the backup controller's slurmctld
  slurmwright_daemon:
    name: "{{ _slurmctld_manages.services | first }}"
    read_at_start: ["{{ _slurmctld_drop_in }}"]
    restart: "{{ _slurmctld_drop_in in _slurmctld_files.written }}"
    ready_port: "{{ _slurmctld.port }}"
    read_at_reload: "{{ _slurm_cluster.plan.files | map(attribute='path') }}"
    reload_command: [systemctl, "{{ _slurmctld.backups_refresh }}", slurmctld]
    log_file: "{{ _slurmctld.log_file }}"
  when: _slurm_host.rank == "backup"

- name: Record that the nodes have been reconfigured
  slurmwright_files:
    files: ["{{ _slurmctld_manages.announced }}"]
    change: "{{ _slurm_change.id | default(omit) }}"

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_slurmctld_manages | _receipt(role_path)] }}"
