---
_host_names_manages:
  other_paths: [/etc/hosts]
  block: "{{ _slurm_hosts.plan.hosts_block }}"
