---
_health_check_manages:
  files:
    - path: /usr/local/sbin/slurmwright-health
      content: "{{ lookup('ansible.builtin.file', 'slurmwright_health.py', rstrip=false) }}"
    - path: /var/lib/slurmwright/health.json
      content: "{{ _slurm_cluster.plan.health[inventory_hostname] | to_nice_json }}\n"
    - path: /etc/systemd/system/slurmwright-return.service
      content: "{{ lookup('ansible.builtin.file', 'service', rstrip=false) }}"
  other_paths: [/etc/systemd/system/slurmd.service.wants/slurmwright-return.service]
