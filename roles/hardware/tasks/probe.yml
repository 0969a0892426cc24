---
- name: Skip hosts that cannot have got Slurm or a GPU driver in this run
  ansible.builtin.meta: end_role
  when: >-
    ansible_check_mode or (_packages_state.missing | default([]) | length == 0 and _nvidia_driver_state is undefined)

- name: Probe the host again
  slurmwright_probe:
    sent_at: "{{ now().timestamp() }}"
    is_controller: "{{ inventory_hostname == _slurm_hosts.plan.controller }}"
    is_compute: "{{ 'slurm_compute' in group_names }}"
    accounts: "{{ _slurm_inventory.plan.accounts }}"
    storage: "{{ _slurm_inventory.plan.storage }}"
    host: "{{ inventory_hostname }}"
  register: _slurm_probe
