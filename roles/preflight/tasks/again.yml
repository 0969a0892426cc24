---
- name: Probe the hosts
  ansible.builtin.import_tasks: look.yml

- name: Check the hosts again, and plan anew
  _slurm_plan:
    stage: hosts
  register: _slurm_hosts
  run_once: true

- name: Show what that adds to the plan for the hosts
  ansible.builtin.debug:
    msg: "{{ (['Also:'] + _slurm_hosts.plan.further_lines) | join('\n  ') }}"
  run_once: true
  when: _slurm_hosts.plan.further_lines | length > 0
