---
- name: Bring reservations up to date
  slurmwright_reservations:
    rehearsal: "{{ _slurm_cluster.plan.change.rehearsal }}"
    run: "{{ _slurm_inventory.scratch }}"
  delegate_to: "{{ _slurm_hosts.plan.controller }}"
  run_once: true
  when: _slurm_cluster.plan.change.rehearsal.reservations is not none
