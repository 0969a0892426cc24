---
- name: Skip clusters with no LDAP server, and hosts that are up to date
  ansible.builtin.meta: end_role
  when: _slurm_host.ldap is none or _directory_manages | _is_settled(role_path, _slurm_host.settled)

- name: Read the directory's password
  _slurm_plan:
    stage: directory_password
  register: _directory_password
  no_log: true

- name: Try the LDAP server, and set up sssd
  slurmwright_sssd:
    server: "{{ _directory_manages.server }}"
    password: "{{ _directory_password.content or omit }}"
    groups: "{{ _directory_manages.named }}"
    enrolment: "{{ _slurm_hosts.plan.enrolment }}"
    system_bundle: "{{ _slurm_host.system.ca_bundle }}"

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_directory_manages | _receipt(role_path)] }}"
