---
- name: Rehearse the change on a copy of the queue
  slurmwright_rehearse:
    plan: "{{ _slurm_cluster.plan.change.rehearsal }}"
    run: "{{ _slurm_inventory.scratch }}"
  register: _slurm_rehearsal
  delegate_to: "{{ _slurm_hosts.plan.controller }}"
  run_once: true
  when: _slurm_cluster.plan.change.must_rehearse
