---
- name: Skip hosts whose ports stay
  ansible.builtin.meta: end_role
  when: >-
    _slurm_hosts.plan.firewalls.final_ports.get(inventory_hostname)
    == _slurm_hosts.plan.firewalls.ports.get(inventory_hostname)

- name: Close the ports that the new config does not use
  slurmwright_firewall:
    ports: "{{ _slurm_hosts.plan.firewalls.final_ports[inventory_hostname] }}"
    members: "{{ _slurm_hosts.plan.firewalls.members }}"
