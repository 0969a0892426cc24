---
- name: Skip other hosts, and a controller that is up to date
  ansible.builtin.meta: end_role
  when: >-
    not (_auto_repair_is_on or 'auto_repair' in _slurm_host.has_run)
    or _auto_repair_manages | _is_settled(role_path, _slurm_host.settled)

- name: Install the repair, and start or stop its timer
  slurmwright_daemon:
    name: "{{ _auto_repair_manages.services | first }}"
    files: "{{ _auto_repair_manages.files }}"
    running: "{{ _auto_repair_is_on }}"

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_auto_repair_manages | _receipt(role_path)] }}"
