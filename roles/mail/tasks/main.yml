---
# Once the relay is taken out the program stays, since slurmctld calls it until it has read its new files.
- name: Skip other hosts, and controllers that are up to date
  ansible.builtin.meta: end_role
  when: _slurm_host.mail is none or _mail_manages | _is_settled(role_path, _slurm_host.settled)

- name: Try the relay
  slurmwright_try_relay:
    settings: "{{ _slurm_host.mail }}"

- name: Install slurmwright-mail
  slurmwright_files:
    files: "{{ _mail_manages.files }}"

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_mail_manages | _receipt(role_path)] }}"
