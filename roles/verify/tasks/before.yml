---
- name: Check which nodes can run a test job before the change
  slurmwright_test_jobs:
    nodes: "{{ _slurm_cluster.plan.change.witnesses }}"
    needed_for: "{{ _slurm_cluster.plan.change.needs_test_job }}"
  register: _verify_before
  delegate_to: "{{ _slurm_hosts.plan.controller }}"
  run_once: true
  when:
    - _slurm_cluster.plan.change.is_guarded and _slurm_cluster.plan.verify.test_jobs and not ansible_check_mode
    - _slurm_cluster.plan.verify.tests_before or _slurm_cluster.plan.change.needs_test_job | length > 0
