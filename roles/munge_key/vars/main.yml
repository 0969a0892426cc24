---
_munge_key_manages:
  other_paths: [/etc/munge, /etc/munge/munge.key]
