---
_logouts_manages:
  files:
    # The file that sorts last wins, and ~ sorts after every letter.
    - path: /etc/systemd/logind.conf.d/z~slurmwright.conf
      content: "{{ lookup('ansible.builtin.file', 'logind.conf', rstrip=false) }}"
    - path: /etc/systemd/system/user-runtime-dir@.service.d/slurmwright.conf
      content: "{{ lookup('ansible.builtin.file', 'user-runtime-dir.conf', rstrip=false) }}"
