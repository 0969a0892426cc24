---
- name: Plan
  ansible.builtin.debug:
    msg: "{{ _slurm_cluster.plan.change.lines | join('\n') }}"
  run_once: true

- name: Try the new files on a slurmctld that is cut off from the cluster
  _slurm_trial:
    files: "{{ _slurm_cluster.plan.change.trial }}"
  register: _slurm_trial
  delegate_to: "{{ _slurm_hosts.plan.controller }}"
  run_once: true
  when: _slurm_cluster.plan.change.trial is not none

# Preparing the hosts may have taken an hour, and users have gone on submitting.
- name: Look at the queue once more
  _slurm_plan:
    stage: cluster
  run_once: true
  when: _slurm_cluster.plan.change.has_hazards and not ansible_check_mode
