---
- name: Drain new nodes, and nodes that have lost hardware
  slurmwright_drain:
    reasons: "{{ _slurm_cluster.plan.service.holds }}"
    takes_over: "{{ _slurm_cluster.plan.service.takes_over }}"
  delegate_to: "{{ _slurm_hosts.plan.controller }}"
  run_once: true
  when: _slurm_cluster.plan.service.holds | length > 0
