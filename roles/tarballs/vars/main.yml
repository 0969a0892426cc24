---
_tarballs_path: /var/cache/slurmwright/tarballs/{{ _tarballs_set.build.sha256 }}
