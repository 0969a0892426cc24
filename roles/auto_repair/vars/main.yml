---
_auto_repair_is_on: "{{ _slurm_host.auto_repair is not none }}"

_auto_repair_own_files:
  - path: /var/lib/slurmwright/repair.json
    content: "{{ _slurm_host.auto_repair | to_nice_json if _auto_repair_is_on else none }}"
  - path: /etc/systemd/system/slurmwright-repair.service
    content: "{{ lookup('ansible.builtin.file', 'service', rstrip=false) if _auto_repair_is_on else none }}"
  - path: /etc/systemd/system/slurmwright-repair.timer
    content: "{{ lookup('ansible.builtin.file', 'timer', rstrip=false) if _auto_repair_is_on else none }}"

# The program stays when the repair is turned off, since it shows the record.
_auto_repair_manages:
  files: "{{ 'repair.program' | _program('slurmwright-repair') + _auto_repair_own_files }}"
  services: [slurmwright-repair.timer]
