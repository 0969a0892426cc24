---
- name: Leave other hosts, and those that are already right
  ansible.builtin.meta: end_role
  when: >-
    not (_slurm_host.ssh_side is not none or 'ssh_to_jobs' in _slurm_host.has_run)
    or _ssh_to_jobs_manages | _is_settled(role_path, _slurm_host.settled)

- name: Let in only admins, and users with a job here
  _slurm_adoption:
    enabled: "{{ _slurm_host.ssh_side == 'node' }}"
    node: "{{ inventory_hostname }}"
    users: "{{ _slurm_host.admins.users }}"
    groups: "{{ _slurm_host.admins.groups }}"

- name: Let the login hosts and the nodes know each other's keys
  _slurm_host_trust:
    side: "{{ _slurm_host.ssh_side or omit }}"
    hosts: "{{ _ssh_to_jobs_manages.trusted }}"
    admins: "{{ _slurm_host.admins }}"

- name: Note what the host now holds
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_ssh_to_jobs_manages | _receipt(role_path)] }}"
