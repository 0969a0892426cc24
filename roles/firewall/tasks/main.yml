---
- name: Skip hosts with no firewall, and those that are up to date
  ansible.builtin.meta: end_role
  when: >-
    inventory_hostname not in _slurm_hosts.plan.firewalls.ports
    or _firewall_manages | _is_settled(role_path, _slurm_host.settled)

- name: Open the cluster's ports to its members
  slurmwright_firewall:
    ports: "{{ _firewall_manages.ports }}"
    members: "{{ _firewall_manages.members }}"

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_firewall_manages | _receipt(role_path)] }}"
