---
- name: Drain the empty nodes that get a new MIG layout
  slurmwright_drain:
    reasons: "{{ _slurm_hosts.plan.mig_drains.reasons }}"
    takes_over: "{{ _slurm_hosts.plan.mig_drains.takes_over }}"
    lists_busy: true
  register: _mig_drained
  delegate_to: "{{ _slurm_hosts.plan.controller }}"
  run_once: true
  when: _slurm_hosts.plan.mig_drains.reasons | length > 0

- name: Skip nodes with no MIG layout, and those that are up to date
  ansible.builtin.meta: end_role
  when: >-
    _slurm_host.mig is none
    or (not _slurm_host.mig.is_due and _mig_manages | _is_settled(role_path, _slurm_host.settled))

- name: Have the slices made at each boot
  slurmwright_daemon:
    name: slurmwright-mig
    at_boot_only: true
    files: "{{ _mig_manages.files }}"

- name: Make the slices
  slurmwright_mig:
    layout: "{{ _slurm_host.mig.layout }}"
    may_change_cards: "{{ _slurm_host.mig.is_due and inventory_hostname not in _mig_drained.busy | default([]) }}"
  register: _mig_state

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_mig_manages | _receipt(role_path)] }}"
  when: not _mig_state.is_due
