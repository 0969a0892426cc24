---
- name: Put the last good files back on the controller
  slurmwright_roll_back:
    change: "{{ _slurm_change.id }}"
    part: controller
  register: _roll_back_controller
  delegate_to: "{{ _slurm_hosts.plan.controller }}"
  run_once: true
  when: _slurm_change.id is defined

- name: Roll back the other hosts
  when: _roll_back_controller.was_open | default(false)
  block:
    - name: Put each host's files back
      slurmwright_roll_back:
        change: "{{ _slurm_change.id }}"
        part: member
        rank: "{{ _slurm_host.rank }}"
        is_new: "{{ inventory_hostname in _slurm_cluster.plan.new_nodes }}"
      ignore_unreachable: true

    - name: Wait for the nodes to come back
      slurmwright_verify_nodes:
        nodes: []
        timeout: "{{ _slurm_cluster.plan.verify.timeout }}"
        test_jobs: false
        drained_before: "{{ _slurm_cluster.plan.service.drains_to_keep }}"
        ends: rollback
      register: _roll_back_nodes
      delegate_to: "{{ _slurm_hosts.plan.controller }}"
      run_once: true

- name: Let jobs start again, and see whether any was lost
  slurmwright_compare_jobs:
    after_roll_back: true
  register: _roll_back_jobs
  delegate_to: "{{ _slurm_hosts.plan.controller }}"
  run_once: true
  when: not ansible_check_mode

- name: Fail with the reason
  ansible.builtin.fail:
    msg: "{{ lookup('_template', 'verdict.j2') }}"
  vars:
    failures: >-
      {{ ansible_play_hosts | map('extract', hostvars) | selectattr('ansible_failed_result', 'defined')
         | map(attribute='ansible_failed_result') }}
  run_once: true
