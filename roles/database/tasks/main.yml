---
# A given password is in no receipt, so it is compared on every run.
- name: Skip other hosts, and a controller that is up to date
  ansible.builtin.meta: end_role
  when: >-
    _database is none or _slurm_host.rank != "primary"
    or (not _database.has_given_password and _database_manages | _is_settled(role_path, _slurm_host.settled))

- name: Tune MariaDB, and set up slurmdbd's service and log
  slurmwright_files:
    files: "{{ _database_manages.files }}"
    create_if_missing: "{{ _database_manages.create_if_missing }}"
  register: _database_files

- name: Start MariaDB
  slurmwright_daemon:
    name: mariadb
    read_at_start: ["{{ _database_tuning }}"]
    restart: "{{ _database_tuning in _database_files.written }}"
  when: _database.is_local

- name: Read the password that the admin supplied
  _slurm_plan:
    stage: database_password
  register: _database_password
  no_log: true
  when: _database.has_given_password

- name: Make Slurm's database and user, and write slurmdbd.conf
  slurmwright_database:
    server: "{{ _database.server }}"
    config: "{{ _database.config }}"
    password: "{{ _database_password.content | default(omit) }}"
  register: _database_config

- name: Start slurmdbd
  slurmwright_daemon:
    name: slurmdbd
    read_at_start: ["{{ _database_drop_in }}", /etc/slurm/slurmdbd.conf]
    restart: "{{ _database_config.is_rewritten or _database_drop_in in _database_files.written }}"
    ready_port: "{{ _database.port }}"
    log_file: "{{ _database.log_file }}"

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_database_manages | _receipt(role_path)] }}"
