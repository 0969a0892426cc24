---
# The caller sets _drain: the nodes, their reason, the reasons that it may replace, and how long to wait.
- name: Drain {{ _drain.nodes | join(',') | truncate(80) }}
  slurmwright_drain:
    reasons: "{{ dict(_drain.nodes | product([_drain.reason])) }}"
    takes_over: "{{ _drain.takes_over }}"
  register: _drain_begun
  delegate_to: "{{ _slurm_hosts.plan.controller }}"
  run_once: true

- name: Wait for the jobs on the drained nodes to end
  slurmwright_wait_for_jobs:
    nodes: "{{ _drain.nodes }}"
    deadline: "{{ _drain_begun.time + _drain.timeout }}"
    kill: "{{ _drain.kill }}"
    is_for_good: "{{ _drain.is_for_good | default(false) }}"
  register: _drain_wait
  until: _drain_wait.is_over | default(true)
  # Each try waits for 30 s.
  retries: "{{ _drain.timeout // 30 + 2 }}"
  delay: 1
  delegate_to: "{{ _slurm_hosts.plan.controller }}"
  run_once: true
  when: _drain.nodes | length > 0 and _drain.waits | default(true) and not ansible_check_mode
