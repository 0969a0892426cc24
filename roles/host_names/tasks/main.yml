---
- name: Skip hosts that are up to date
  ansible.builtin.meta: end_role
  when: not _slurm_host.needs_hostname and _host_names_manages | _is_settled(role_path, _slurm_host.settled)

- name: List the members in /etc/hosts
  ansible.builtin.blockinfile:
    path: /etc/hosts
    marker: "# {mark} Slurmwright"
    backup: true
    block: "{{ _host_names_manages.block }}"
  when: _host_names_manages.block is not none

# Gloo, torchrun and Ray listen on the address of the host's own name, and hand it to the other nodes.
- name: Point the host's own name at its address, and not at loopback
  ansible.builtin.replace:
    path: /etc/hosts
    regexp: "{{ _host_names_own_line }}"
    replace: '{{ _host_names_manages.address }}\1 # Slurmwright: was 127.0.1.1'
  when: _host_names_manages.block is not none

- name: Take the host's own name off ::1, where cloud-init puts it on EL
  ansible.builtin.replace:
    path: /etc/hosts
    regexp: "{{ _host_names_own_ipv6_line }}"
    replace: '# Slurmwright: was \g<0>'
  when: _host_names_manages.block is not none

- name: Do the same in the template from which cloud-init writes /etc/hosts at each boot
  ansible.builtin.include_tasks: cloud_init.yml
  when: _host_names_manages.block is not none and _slurm_host.hosts_template is not none

- name: Set the hostname
  ansible.builtin.hostname:
    name: "{{ inventory_hostname }}"
    use: systemd
  when: _slurm_host.needs_hostname

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_host_names_manages | _receipt(role_path)] }}"
