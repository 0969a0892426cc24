---
- name: Probe the hosts
  ansible.builtin.import_tasks: look.yml

- name: Check the hosts before any change
  _slurm_plan:
    stage: hosts
  register: _slurm_hosts
  run_once: true

- name: Rehearse before any change
  slurmwright_rehearse:
    plan: "{{ _slurm_hosts.plan.rehearsal }}"
    run: "{{ _slurm_inventory.scratch }}"
    is_early: true
  delegate_to: "{{ _slurm_hosts.plan.controller }}"
  run_once: true
  when: _slurm_hosts.plan.rehearsal is not none

- name: Show the plan for the hosts
  ansible.builtin.debug:
    msg: "{{ (['Plan for the hosts:'] + _slurm_hosts.plan.lines) | join('\n  ') }}"
  run_once: true
  when: _slurm_hosts.plan.lines | length > 0

- name: Log the run on the controller
  slurmwright_log_run:
    lines: "{{ ([_slurm_hosts.plan.clone] + _slurm_hosts.plan.lines) | map('regex_replace', '^', '  ') }}"
    applied: "{{ _slurm_hosts.plan.applied }}"
    departed: "{{ _slurm_hosts.plan.departed }}"
  delegate_to: "{{ _slurm_hosts.plan.controller }}"
  run_once: true
  when: not ansible_check_mode
