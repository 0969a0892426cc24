---
- name: Leave hosts that are already right
  ansible.builtin.meta: end_role
  when: not _slurm_host.needs_hostname and _host_names_manages | _is_settled(role_path, _slurm_host.settled)

- name: List the members in /etc/hosts
  ansible.builtin.blockinfile:
    path: /etc/hosts
    marker: "# {mark} Slurmwright"
    block: "{{ _host_names_manages.block }}"
  when: _host_names_manages.block is not none

- name: Set the hostname
  ansible.builtin.hostname:
    name: "{{ inventory_hostname }}"
    use: systemd
  when: _slurm_host.needs_hostname

- name: Note what the host now holds
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_host_names_manages | _receipt(role_path)] }}"
