---
- name: Bring reservations up to date
  _slurm_reservations:
    wanted: "{{ _slurm_cluster.plan.reservations.wanted }}"
    prune: "{{ _slurm_cluster.plan.reservations.prune }}"
  delegate_to: "{{ _slurm_hosts.plan.controller }}"
  run_once: true
  when: _slurm_cluster.plan.reservations is not none
