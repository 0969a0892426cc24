---
- name: Install the program that keeps the old packages
  ansible.builtin.apt:
    name: dpkg-repack
    update_cache: true
    install_recommends: false
    lock_timeout: 1200
  when: inventory_hostname in _upgrade.swaps and _slurm_host.system.family == "debian"

- name: Install the program that keeps the old RPMs
  ansible.builtin.dnf:
    name: rpm-build
    install_weak_deps: false
    lock_timeout: 1200
  when: inventory_hostname in _upgrade.swaps and _slurm_host.system.family == "el"

- name: Drain the nodes that are away, until they are upgraded
  slurmwright_drain:
    reasons: "{{ dict(_upgrade.away | product([_upgrade.drain.reason])) }}"
    takes_over: "{{ _upgrade.drain.takes_over }}"
  delegate_to: "{{ _slurm_hosts.plan.controller }}"
  run_once: true
  when: _upgrade.away | length > 0

- name: Select the hosts of each step
  ansible.builtin.add_host: {name: "{{ item.0 }}", groups: "_slurm_upgraded_{{ item.1 }}"}
  loop: >-
    {{ _upgrade.controllers | product(['controllers']) + _upgrade.nodes | product(['nodes'])
       + _upgrade.others | product(['others']) }}
  loop_control: {label: "{{ item.0 }}"}
  changed_when: false
