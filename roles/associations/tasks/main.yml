---
- name: Bring accounts, users and QOS up to date
  slurmwright_associations:
    rehearsal: "{{ _slurm_cluster.plan.change.rehearsal }}"
    run: "{{ _slurm_inventory.scratch }}"
  delegate_to: "{{ _slurm_hosts.plan.controller }}"
  run_once: true
  when: _slurm_cluster.plan.change.rehearsal.associations is not none
