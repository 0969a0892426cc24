---
- name: Skip hosts that are up to date
  ansible.builtin.meta: end_role
  when: _identity_manages | _is_settled(role_path, _slurm_host.settled)

- name: Create groups, users and SSH keys
  slurmwright_users:
    groups: "{{ _identity_manages.groups }}"
    users: "{{ _identity_manages.users }}"
    dropped: "{{ _identity_manages.dropped }}"
    absent: "{{ _identity_manages.absent }}"
    enrolled: "{{ _identity_manages.enrolled }}"
    shared_homes: "{{ _identity_manages.shared_homes }}"

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_identity_manages | _receipt(role_path)] }}"
