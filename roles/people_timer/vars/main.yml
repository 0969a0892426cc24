---
_people_timer: "{{ _slurm_host.people_timer }}"
_people_timer_unit: /etc/systemd/system/slurmwright-people.timer

_people_timer_own_files:
  - path: /var/lib/slurmwright/people-timer.json
    content: >-
      {{ _people_timer and _people_timer.settings | combine(
           {'kept': _slurm_host.storage.kept, 'accounts': _slurm_hosts.plan.accounts}
           if _slurm_host.storage.kept else {}) | to_nice_json }}
  - path: /etc/systemd/system/slurmwright-people.service
    content: "{{ _people_timer and lookup('ansible.builtin.file', 'service', rstrip=false) }}"
  - path: "{{ _people_timer_unit }}"
    content: "{{ _people_timer and lookup('_template', 'timer.j2') }}"

_people_timer_manages:
  files: "{{ 'users.program' | _program('slurmwright-people') + _people_timer_own_files }}"
  services: [slurmwright-people.timer]
