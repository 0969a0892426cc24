---
_slurmctld: "{{ _slurm_cluster.plan.slurmctld }}"
_slurmctld_drop_in: /etc/systemd/system/slurmctld.service.d/slurmwright.conf
_slurmctld_log: {daemon: slurmctld, owner: "{{ _slurmctld.user }}", log_file: "{{ _slurmctld.log_file }}"}

# Written last, so that a reconfigure stays owed until it has succeeded.
_slurmctld_announced:
  path: /var/lib/slurmwright/announced.json
  content: "{{ _slurmctld.announcement }}"

_slurmctld_manages:
  files:
    - path: "{{ _slurmctld_drop_in }}"
      content: "{{ lookup('_template', 'drop-in.conf.j2') }}"
    - path: /etc/logrotate.d/slurmctld
      content: "{{ lookup('_template', 'logrotate.j2', role='slurm_config', template_vars=_slurmctld_log) }}"
  create_if_missing: "{{ _slurmctld.create_if_missing }}"
  other_paths: "{{ (_slurm_cluster.plan.files + [_slurmctld_announced]) | map(attribute='path') }}"
  services: [slurmctld]
  announced: "{{ _slurmctld_announced }}"
