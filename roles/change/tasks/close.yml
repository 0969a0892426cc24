---
- name: Close the change, and keep the live files as the last good ones
  slurmwright_close_change:
    may_lose_jobs: "{{ _slurm_inventory.plan.may_lose_jobs or _slurm_hosts.plan.is_restoring }}"
  delegate_to: "{{ _slurm_hosts.plan.controller }}"
  run_once: true
  when: _verify.is_change_good | default(false) and _slurm_cluster.plan.verify.may_change
