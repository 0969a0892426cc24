---
- name: Plan Slurm's config and check it against the hardware
  _slurm_plan:
    stage: cluster
  register: _slurm_cluster
  run_once: true
