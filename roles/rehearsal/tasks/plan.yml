---
- name: Add accounting changes to the plan, and log it
  slurmwright_log_plan:
    lines: "{{ _rehearsal_lines }}"
    associations: "{{ _rehearsal.rehearsal.associations }}"
    reservations: "{{ _rehearsal.rehearsal.reservations }}"
  register: _rehearsal_plan
  delegate_to: "{{ _slurm_hosts.plan.controller }}"
  run_once: true
  when: (_rehearsal_lines or _rehearsal.rehearsal.associations or _rehearsal.rehearsal.reservations) is truthy

- name: Show the plan
  ansible.builtin.debug:
    msg: "{{ ([_rehearsal.heading] + (_rehearsal_plan.lines | default([]) or ['Nothing to do.'])) | join('\n  ') }}"
  run_once: true
