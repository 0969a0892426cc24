---
- name: Probe hosts again that have just got Slurm or a GPU driver
  slurmwright_probe:
    sent_at: "{{ now().timestamp() }}"
    is_controller: "{{ inventory_hostname == _slurm_hosts.plan.controller }}"
    is_compute: "{{ 'slurm_compute' in group_names }}"
    accounts: "{{ _slurm_inventory.plan.accounts }}"
    storage: "{{ _slurm_inventory.plan.storage }}"
    host: "{{ inventory_hostname }}"
  register: _slurm_hardware_probe
  when:
    - not ansible_check_mode
    - _packages_state.missing | default([]) | length > 0 or _nvidia_driver_state is defined

- name: Plan Slurm's config and check it against the hardware
  _slurm_plan:
    stage: cluster
  register: _slurm_cluster
  run_once: true
