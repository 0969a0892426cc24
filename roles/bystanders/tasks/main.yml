---
- name: Stop here unless the playbook leaves nodes alone
  ansible.builtin.meta: end_play
  when: _slurm_hosts.plan.bystanders | length == 0

- name: Skip nodes whose /etc/hosts and firewall need no update
  ansible.builtin.meta: end_role
  when: >-
    inventory_hostname not in _slurm_hosts.plan.bystanders
    or (_slurm_hosts.plan.hosts_block is none and inventory_hostname not in _slurm_hosts.plan.firewalls.ports)

- name: List the members in /etc/hosts of the other nodes
  ansible.builtin.blockinfile:
    path: /etc/hosts
    marker: "# {mark} Slurmwright"
    backup: true
    block: "{{ _slurm_hosts.plan.hosts_block }}"
  register: _slurm_bystander
  ignore_unreachable: true
  when: _slurm_hosts.plan.hosts_block is not none

- name: Skip nodes with no firewall, and those that did not answer
  ansible.builtin.meta: end_role
  when: inventory_hostname not in _slurm_hosts.plan.firewalls.ports or _slurm_bystander is unreachable

- name: Update the member addresses in their firewalls
  slurmwright_firewall:
    ports: "{{ _slurm_hosts.plan.firewalls.ports[inventory_hostname] }}"
    members: "{{ _slurm_hosts.plan.firewalls.members }}"
  ignore_unreachable: true
