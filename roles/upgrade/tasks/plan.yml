---
- name: Check the new Slurm against the cluster, and plan the upgrade
  _slurm_plan:
    stage: upgrade
  register: _slurm_cluster
  run_once: true

- name: Rehearse on copies of the database and the queue
  slurmwright_rehearse_upgrade:
    plan: "{{ _upgrade.rehearsal }}"
    controller: "{{ _upgrade.swaps[_slurm_hosts.plan.controller].controller }}"
  register: _upgrade_rehearsal
  delegate_to: "{{ _slurm_hosts.plan.controller }}"
  run_once: true
  when: _slurm_hosts.plan.controller in _upgrade.swaps

- name: Show the plan
  ansible.builtin.debug:
    msg: >-
      {{ (['Plan for the upgrade:'] + _upgrade.lines + _upgrade.left + _upgrade_rehearsal.lines | default([]))
         | join(newline ~ '  ') }}
  vars: {newline: "\n"}
  changed_when: ansible_check_mode and _upgrade.swaps | length > 0
  run_once: true
