---
_munge_manages:
  other_paths: [/etc/munge/munge.key]
  services: [munge]
