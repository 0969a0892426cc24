---
_database: "{{ _slurm_hosts.plan.database }}"
_database_tuning: "{{ _slurm_host.system.mariadb_folder }}/60-slurmwright.cnf"
_database_drop_in: /etc/systemd/system/slurmdbd.service.d/slurmwright.conf
_database_log: {daemon: slurmdbd, owner: "{{ _database.user }}", log_file: "{{ _database.log_file }}"}

_database_manages:
  settings: "{{ _database }}"
  files:
    - "{{ _database.ca_file }}"
    - path: "{{ _database_tuning }}"
      content: "{{ lookup('_template', 'mariadb.cnf.j2') if _database.is_tuned else none }}"
    - path: "{{ _database_drop_in }}"
      content: "{{ lookup('_template', 'drop-in.conf.j2') }}"
    - path: /etc/logrotate.d/slurmdbd
      content: "{{ lookup('_template', 'logrotate.j2', role='slurm_config', template_vars=_database_log) }}"
  create_if_missing: >-
    {{ [{'path': _database.log_file, 'type': 'file', 'owner': _database.user}]
       if _database.log_file else [] }}
  other_paths: [/etc/slurm/slurmdbd.conf, /var/lib/slurmwright/database.json]
  services: "{{ ['slurmdbd'] + (['mariadb'] if _database.is_local else []) }}"
