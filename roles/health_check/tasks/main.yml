---
- name: Skip other hosts, and nodes that are up to date
  ansible.builtin.meta: end_role
  when: >-
    inventory_hostname not in _slurm_cluster.plan.health
    or _health_check_manages | _is_settled(role_path, _slurm_host.settled)

- name: Install the health check, and have it run after each start of slurmd
  slurmwright_daemon:
    name: slurmwright-return
    at_boot_only: true
    files: "{{ _health_check_manages.files }}"
    change: "{{ _slurm_change.id | default(omit) }}"

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_health_check_manages | _receipt(role_path)] }}"
