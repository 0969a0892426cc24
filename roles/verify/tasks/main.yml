---
- name: Wait for the nodes to register, and run test jobs
  slurmwright_verify_nodes:
    nodes: "{{ _slurm_cluster.plan.verify.nodes }}"
    timeout: "{{ _slurm_cluster.plan.verify.timeout }}"
    test_jobs: "{{ _slurm_cluster.plan.verify.test_jobs }}"
    drained_before: "{{ _slurm_cluster.plan.service.drains_to_keep }}"
    jobs_before: "{{ _verify_before.test_jobs | default({}) if _slurm_cluster.plan.verify.tests_before else {} }}"
    failed_reason: "{{ _slurm_cluster.plan.verify.failed_reason or omit }}"
    cuda_reason: "{{ _slurm_cluster.plan.verify.cuda_reason }}"
    # With --tags verify, nothing was put in place.
    ends: "{{ 'change' if _slurm_change is defined and _slurm_cluster.plan.verify.may_change else omit }}"
    log_file: "{{ _slurm_cluster.plan.slurmctld.log_file }}"
  register: _verify
  delegate_to: "{{ _slurm_hosts.plan.controller }}"
  run_once: true
  when: not ansible_check_mode

# Other faults fail the run after its summary.
- name: Explain the nodes that the change has broken
  ansible.builtin.import_tasks: explain.yml
  vars:
    _verify_outcome: "{{ _verify }}"
  run_once: true
  when: _verify.must_roll_back | default(false)
