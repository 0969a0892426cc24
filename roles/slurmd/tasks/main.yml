---
- name: Skip other hosts, and nodes that are up to date
  ansible.builtin.meta: end_role
  when: >-
    inventory_hostname not in _slurm_cluster.plan.slurmd
    or (not _slurmd_has_work and _slurmd_manages | _is_settled(role_path, _slurm_host.settled))

- name: Set up and start slurmd
  slurmwright_daemon:
    name: "{{ _slurmd_manages.services | first }}"
    files: "{{ _slurmd_manages.files }}"
    create_if_missing: "{{ _slurmd_manages.create_if_missing }}"
    change: "{{ _slurm_change.id | default(omit) }}"
    read_at_start: ["{{ _slurmd_drop_in }}"]
    ready_port: "{{ _slurmd.port }}"
    read_at_reload: "{{ _slurm_cluster.plan.files | map(attribute='path') if _slurmd.local_files_digest else [] }}"
    # A reconfigure of the controller has reached every node.
    reload: "{{ false if _slurm_cluster.plan.slurmctld.must_reconfigure else omit }}"
    reload_command: [systemctl, reload, slurmd]
    log_file: "{{ _slurmd.log_file }}"
  register: _slurmd_run
  # A node that did not work before the change is no reason to roll it back. Its fault is reported later.
  failed_when:
    - _slurmd_run.msg is defined
    - _slurmd_run.is_daemons_fault is undefined or _slurm_change.id is undefined
      or inventory_hostname in _slurm_change.witnesses

# Only now, since a slurmd that ran on them until this restart would have missed them.
- name: Move away local config files that would hide the controller's
  slurmwright_files:
    put_away: "{{ _slurmd.stale_files }}"
    change: "{{ _slurm_change.id | default(omit) }}"
  when: _slurmd.stale_files | length > 0

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_slurmd_manages | _receipt(role_path)] }}"
  when: _slurmd_run.msg is undefined
