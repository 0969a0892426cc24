---
- name: Probe and check the hosts
  ansible.builtin.import_tasks: check.yml

- name: Check that the controllers share StateSaveLocation
  ansible.builtin.include_tasks: shared_state.yml
  run_once: true
  when: _slurm_hosts.plan.shared_state.backups | length > 0 and not ansible_check_mode

- name: Skip hosts that did not answer, or were not asked
  ansible.builtin.meta: end_role
  when: inventory_hostname not in _slurm_hosts.plan.hosts

- name: Select the hosts that answered
  ansible.builtin.group_by:
    key: "{{ _slurm_hosts.plan.hosts[inventory_hostname].group }}"
  changed_when: false

- name: Hand each host its part of the plan
  ansible.builtin.set_fact:
    _slurm_host: "{{ _slurm_hosts.plan.hosts[inventory_hostname] }}"
    _slurm_receipts: []
