---
- name: List the members in /etc/hosts of the other nodes
  ansible.builtin.blockinfile:
    path: /etc/hosts
    marker: "# {mark} Slurmwright"
    block: "{{ _slurm_hosts.plan.hosts_block }}"
  register: _slurm_bystander
  ignore_unreachable: true
  when: inventory_hostname in _slurm_hosts.plan.bystanders and _slurm_hosts.plan.hosts_block is not none
