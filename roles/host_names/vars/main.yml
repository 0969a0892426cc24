---
# Debian's line for the host's own name, or that line as an earlier run left it. The group holds its names.
_host_names_own_line: |-
  (?x) ^ (?: 127\.0\.1\.1 | [0-9.]+ (?= .* \#\ Slurmwright: ) )
  (?= [^\#\n]* [ \t] {{ inventory_hostname.split('.')[0] }} (?! [\w-] ) )
  ( [ \t] [^\#\n]*? ) [ \t]* (?: \# .* )? $

_host_names_manages:
  other_paths: [/etc/hosts]
  block: "{{ _slurm_hosts.plan.hosts_block }}"
  address: "{{ _slurm_host.address }}"
