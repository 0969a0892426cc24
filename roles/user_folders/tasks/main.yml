---
- name: Skip hosts that look after no file system
  ansible.builtin.meta: end_role
  when: >-
    not _user_folders.kept
    and ('user_folders' not in _slurm_host.has_run
         or _user_folders_manages | _is_settled(role_path, _slurm_host.settled))

# On every run, since the site's directory may have new people.
- name: Make homes, scratch folders and project folders
  slurmwright_user_folders:
    file_systems: "{{ _user_folders.kept }}"
    accounts: "{{ _slurm_hosts.plan.accounts }}"
    enrolment: "{{ _slurm_hosts.plan.enrolment }}"

- name: Set the quotas
  slurmwright_quotas:
    file_systems: "{{ _user_folders.kept }}"
    accounts: "{{ _slurm_hosts.plan.accounts }}"
    enrolment: "{{ _slurm_hosts.plan.enrolment }}"

- name: Skip a purge that is up to date
  ansible.builtin.meta: end_role
  when: _user_folders_manages | _is_settled(role_path, _slurm_host.settled)

- name: Stop a timer that is no longer wanted
  slurmwright_daemon:
    name: "{{ _user_folders_manages.services | first }}"
    running: false
  when: not _user_folders.purges

- name: Install the purge and its timer
  slurmwright_files:
    files: "{{ _user_folders_manages.files }}"

- name: Start the timer
  slurmwright_daemon:
    name: "{{ _user_folders_manages.services | first }}"
    read_at_start: ["{{ _user_folders_timer }}"]
  when: _user_folders.purges | length > 0

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_user_folders_manages | _receipt(role_path)] }}"
