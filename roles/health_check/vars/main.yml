---
_health_check_manages:
  files:
    - path: /usr/local/sbin/slurmwright-health
      content: "{{ lookup('ansible.builtin.file', 'slurmwright_health.py', rstrip=false) }}"
    - path: /var/lib/slurmwright/health.json
      content: "{{ _slurm_cluster.plan.health[inventory_hostname] | to_nice_json }}\n"
