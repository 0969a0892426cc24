---
- name: Leave other hosts, and nodes that are already right
  ansible.builtin.meta: end_role
  when: >-
    inventory_hostname not in _slurm_cluster.plan.health
    or _health_check_manages | _is_settled(role_path, _slurm_host.settled)

- name: Install the health check, and what it is to find on this node
  _slurm_files:
    files: "{{ _health_check_manages.files }}"
    change: "{{ _slurm_change.id | default(omit) }}"

- name: Run it after each start of slurmd
  _slurm_daemon:
    name: slurmwright-return
    at_boot_only: true

- name: Note what the host now holds
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_health_check_manages | _receipt(role_path)] }}"
