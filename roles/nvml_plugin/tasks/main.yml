---
- name: Skip hosts that have the plugin, or cannot get or use it
  ansible.builtin.meta: end_role
  when: _slurm_host.nvml_plugin is none

- name: Install Slurm's NVML plugin
  slurmwright_nvml_plugin:
    component: "{{ _slurm_host.nvml_plugin.component }}"
    is_needed: "{{ _slurm_host.nvml_plugin.is_needed }}"
  register: _nvml_plugin_state
