---
- name: Skip hosts that are up to date
  ansible.builtin.meta: end_role
  when: not _slurm_host.needs_munge_key and _munge_key_manages | _is_settled(role_path, _slurm_host.settled)

- name: Make the cluster's key on the controller
  slurmwright_munge_key:
    generate: true
  delegate_to: "{{ _slurm_hosts.plan.controller }}"
  run_once: true
  when: _slurm_hosts.plan.munge.source == "new"

- name: Read the key from a member that holds it
  ansible.builtin.slurp:
    src: /etc/munge/munge.key
  register: _munge_key_held
  delegate_to: "{{ _slurm_hosts.plan.munge.holder }}"
  run_once: true
  no_log: true
  when: _slurm_hosts.plan.munge.source == "held" or (_slurm_hosts.plan.munge.source == "new" and not ansible_check_mode)

- name: Read the key that the admin supplied
  _slurm_plan:
    stage: munge_key
  register: _munge_key_supplied
  run_once: true
  no_log: true
  when: _slurm_hosts.plan.munge.source == "supplied"

- name: Install the munge key
  slurmwright_munge_key:
    content: "{{ _munge_key_supplied.content | default(_munge_key_held.content) | default(omit) }}"
  register: _munge_key_installed

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_munge_key_manages | _receipt(role_path)] }}"
