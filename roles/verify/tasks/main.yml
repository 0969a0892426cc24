---
- name: Wait for the nodes to register, and run the first jobs
  _slurm_verify:
    nodes: "{{ _slurm_cluster.plan.verify.nodes }}"
    timeout: "{{ _slurm_cluster.plan.verify.timeout }}"
    may_change: "{{ _slurm_cluster.plan.verify.may_change }}"
    drained_before: "{{ _slurm_cluster.plan.verify.drained_before }}"
    log_file: "{{ _slurm_cluster.plan.slurmctld.log_file }}"
  register: _verify
  delegate_to: "{{ _slurm_hosts.plan.controller }}"
  run_once: true
  when: not ansible_check_mode

- name: Explain nodes that do not work
  ansible.builtin.include_tasks: explain.yml
  when: inventory_hostname in _verify.faults | default({})

- name: See that login hosts reach the controller
  ansible.builtin.command: sinfo --summarize
  changed_when: false
  when: not ansible_check_mode and 'slurm_login' in group_names and 'slurm_controller' not in group_names

- name: Summary
  ansible.builtin.debug:
    msg: "{{ _verify_summary | join('\n') }}"
  vars:
    _verify_summary: "{{ _slurm_cluster.plan.summary + _verify.notes | default([]) + _slurm_cluster.plan.next_steps }}"
  run_once: true
