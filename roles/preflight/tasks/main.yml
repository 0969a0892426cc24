---
- name: Probe and check the hosts
  ansible.builtin.import_tasks: check.yml

- name: Check that the controllers share StateSaveLocation
  ansible.builtin.include_tasks: shared_state.yml
  run_once: true
  when: _slurm_hosts.plan.shared_state.backups | length > 0 and not ansible_check_mode
