---
_time_sync_chrony_conf:
  path: /etc/chrony/chrony.conf
  content: "{{ lookup('ansible.builtin.template', 'chrony.conf.j2') }}"

_time_sync_manages:
  files: "{{ [_time_sync_chrony_conf] if _slurm_host.time.is_configured else [] }}"
  services: ["{{ _slurm_host.time.daemon }}"]
