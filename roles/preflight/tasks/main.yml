---
- name: Look at each host
  _slurm_probe:
    sent_at: "{{ now().timestamp() }}"
    is_controller: "{{ 'slurm_controller' in group_names }}"
    is_compute: "{{ 'slurm_compute' in group_names }}"
    accounts: "{{ _slurm_inventory.plan.accounts }}"
    folders: "{{ _slurm_inventory.plan.folders }}"
    resolve: "{{ _slurm_inventory.plan['some_names' if 'slurm_compute' in group_names else 'all_names'] }}"
  register: _slurm_probe
  ignore_unreachable: true

- name: Read the record on a controller that is outside --limit
  _slurm_probe:
    sent_at: "{{ now().timestamp() }}"
    is_controller: true
    is_compute: "{{ _slurm_inventory.plan.controller in groups.slurm_compute }}"
    accounts: "{{ _slurm_inventory.plan.accounts }}"
    folders: "{{ _slurm_inventory.plan.folders }}"
  register: _slurm_controller_probe
  delegate_to: "{{ _slurm_inventory.plan.controller }}"
  run_once: true
  ignore_unreachable: true
  when: _slurm_inventory.plan.controller not in ansible_play_hosts_all

- name: Check the hosts before any change
  _slurm_plan:
    stage: hosts
  register: _slurm_hosts
  run_once: true

- name: Go on with the hosts that answered
  ansible.builtin.group_by:
    key: _slurm_reached
  changed_when: false
  when: inventory_hostname in _slurm_hosts.plan.hosts

- name: Hand each host its part of the plan
  ansible.builtin.set_fact:
    _slurm_host: "{{ _slurm_hosts.plan.hosts[inventory_hostname] }}"
    _slurm_receipts: []
  when: inventory_hostname in _slurm_hosts.plan.hosts
