---
_mig_unit:
  path: /etc/systemd/system/slurmwright-mig.service
  content: "{{ lookup('ansible.builtin.file', 'service', rstrip=false) }}"

_mig_manages:
  layout: "{{ _slurm_host.mig.layout }}"
  files: "{{ 'gpus.mig' | _program('slurmwright-mig') + [_mig_unit] }}"
  other_paths: [/etc/systemd/system/multi-user.target.wants/slurmwright-mig.service, /var/lib/slurmwright/mig.json]
