---
# A loopback line for the host's own name alone, or that line as an earlier run left it. The group holds its names.
_host_names_own_line: |-
  (?x) ^ (?: 127\.0\.1\.1 | 127\.0\.0\.1 (?! [^\#\n]* localhost ) | [0-9.]+ (?= .* \#\ Slurmwright: ) )
  (?= [^\#\n]* [ \t] {{ inventory_hostname.split('.')[0] }} (?! [\w-] ) )
  ( [ \t] [^\#\n]*? ) [ \t]* (?: \# .* )? $

_host_names_own_ipv6_line: |-
  (?x) ^ ::1 (?! [^\#\n]* localhost ) [^\#\n]* [ \t] {{ inventory_hostname.split('.')[0] }} (?! [\w-] ) .*

_host_names_manages:
  other_paths: "{{ ['/etc/hosts', _slurm_host.hosts_template] | select }}"
  block: "{{ _slurm_hosts.plan.hosts_block }}"
  address: "{{ _slurm_host.address }}"
