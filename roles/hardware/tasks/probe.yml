---
- name: Skip hosts whose Slurm, GPUs and drains this run cannot have changed
  ansible.builtin.meta: end_role
  when: >-
    ansible_check_mode
    or (_packages_state.missing | default([]) | length == 0
        and _nvidia_driver_state is undefined and _nvml_plugin_state is undefined and _mig_state is undefined
        and (_slurm_host.rank != 'primary' or _slurm_hosts.plan.mig_drains.reasons | length == 0))

- name: Probe the host again
  slurmwright_probe:
    sent_at: "{{ now().timestamp() }}"
    is_controller: "{{ inventory_hostname == _slurm_hosts.plan.controller }}"
    is_compute: "{{ 'slurm_compute' in group_names }}"
    accounts: "{{ _slurm_inventory.plan.accounts }}"
    storage: "{{ _slurm_inventory.plan.storage }}"
    mig: "{{ _slurm_inventory.plan.mig.get(inventory_hostname, {}) }}"
    host: "{{ inventory_hostname }}"
  register: _slurm_probe
