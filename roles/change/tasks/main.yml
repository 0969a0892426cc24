---
- name: Check that this run still holds the lock
  _slurm_lock:
  delegate_to: "{{ _slurm_hosts.plan.controller }}"
  run_once: true
  when: _slurm_cluster.plan.change.is_guarded and not ansible_check_mode

- name: Record the working nodes for roll-back, and pause job starts
  slurmwright_open_change:
    witnesses: "{{ _slurm_cluster.plan.change.witnesses }}"
    drained: "{{ _slurm_cluster.plan.service.drains_to_keep }}"
    state: "{{ _slurm_cluster.plan.change.state }}"
    test_jobs: "{{ _slurm_cluster.plan.verify.test_jobs }}"
  register: _slurm_change
  delegate_to: "{{ _slurm_hosts.plan.controller }}"
  run_once: true
  when: _slurm_cluster.plan.change.is_guarded and not ansible_check_mode

# Preparing the hosts may have taken an hour, and jobs have gone on starting.
- name: Check the running jobs once more
  _slurm_plan:
    stage: cluster
  run_once: true
  when: _slurm_cluster.plan.change.has_hazards and not ansible_check_mode

- name: Skip nodes that are not new
  ansible.builtin.meta: end_role
  when: ansible_check_mode or inventory_hostname not in _slurm_cluster.plan.new_nodes

- name: Stop a new node's slurmd, which would take jobs before the node is checked
  ansible.builtin.systemd_service:
    name: slurmd
    state: stopped
