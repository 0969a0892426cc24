---
# slurmctld dies on a partition's QOS that is missing, and holds the jobs of a user who is in no account.
- name: Create the accounts and QOS that slurmctld will look for
  slurmwright_associations:
    rehearsal: "{{ _slurm_cluster.plan.change.rehearsal }}"
    run: "{{ _slurm_inventory.scratch }}"
    ahead: true
  delegate_to: "{{ _slurm_hosts.plan.controller }}"
  run_once: true
  when: >-
    _slurm_cluster.plan.change.rehearsal.associations is not none and not ansible_check_mode
    and (_slurm_cluster.plan.slurmctld.must_reconfigure or _slurm_hosts.plan.is_restoring)
