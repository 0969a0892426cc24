---
- name: Bring accounts, users and QOS up to date
  _slurm_associations:
    plan: "{{ _slurm_cluster.plan.associations }}"
  delegate_to: "{{ _slurm_hosts.plan.controller }}"
  run_once: true
  when: _slurm_cluster.plan.associations is not none
