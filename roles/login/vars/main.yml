---
_login_manages:
  caps: "{{ _slurm_host.caps }}"
  admins: "{{ _slurm_host.admins }}"
  files:
    - path: /usr/local/bin/sq
      content: "{{ _slurm_host.caps and lookup('ansible.builtin.file', 'sq', rstrip=false) }}"
  other_paths: [/etc/group, /var/lib/slurmwright/directory.json]
