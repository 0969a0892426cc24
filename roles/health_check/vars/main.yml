---
_health_check_own_files:
  - path: /var/lib/slurmwright/health.json
    content: "{{ _slurm_cluster.plan.health[inventory_hostname] | to_nice_json }}\n"
  - path: /etc/systemd/system/slurmwright-return.service
    content: "{{ lookup('ansible.builtin.file', 'service', rstrip=false) }}"

_health_check_manages:
  files: "{{ 'health.program' | _program('slurmwright-health') + _health_check_own_files }}"
  other_paths: [/etc/systemd/system/slurmd.service.wants/slurmwright-return.service]
