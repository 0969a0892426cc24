---
- name: Check that no job was lost during this run
  slurmwright_compare_jobs:
    may_lose_jobs: "{{ _slurm_inventory.plan.may_lose_jobs or _slurm_hosts.plan.is_restoring | default(false) }}"
  delegate_to: "{{ _slurm_inventory.plan.controller }}"
  run_once: true
  when: not ansible_check_mode
