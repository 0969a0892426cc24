---
# The caller sets _admit: the nodes, and what plan_admission in _cluster/drain_and_resume.py gives.
- name: Skip hosts that do not wait to be resumed
  ansible.builtin.meta: end_role
  when: ansible_check_mode or inventory_hostname not in _admit.nodes

- name: Run the health check on each node that is to take jobs
  ansible.builtin.command: /usr/local/sbin/slurmwright-health --report
  register: _admit_health
  changed_when: false
  # 1 means that it found faults, which the next task weighs.
  failed_when: _admit_health.rc not in [0, 1] or _admit_health.stderr != ""

- name: Run a test job on each node, and resume those that pass
  slurmwright_admit_nodes:
    nodes: "{{ _admit.nodes }}"
    unwell: "{{ dict(_admit.nodes | zip(_admit.nodes | map('extract', hostvars, ['_admit_health', 'stdout']))) }}"
    lifts: "{{ _admit.lifts }}"
    hands_over: "{{ _admit.hands_over }}"
    timeout: "{{ _admit.timeout }}"
    test_jobs: "{{ _admit.test_jobs }}"
    log_file: "{{ _slurm_cluster.plan.slurmctld.log_file | default(omit) }}"
  register: _admit_result
  delegate_to: "{{ _slurm_hosts.plan.controller }}"
  run_once: true
