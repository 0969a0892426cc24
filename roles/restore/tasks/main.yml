---
# Also in a plain site.yml, which so finishes a restore that was cut short.
- name: Leave when no backup is waiting
  ansible.builtin.meta: end_role
  when: not _slurm_hosts.plan.is_restoring or _slurm_host.rank == "other" or ansible_check_mode

- name: Stop slurmctld, a backup's first, so that it does not take over
  ansible.builtin.systemd_service:
    name: slurmctld
    state: stopped
  when: _slurm_host.rank == "backup"

- name: Load the backup's database and queue
  _slurm_restore:
    step: load
    state_folder: "{{ _slurm_inventory.plan.state_folder }}"
  when: _slurm_host.rank == "primary"

- name: Let the controller's role run again
  ansible.builtin.set_fact:
    _slurm_host: "{{ _slurm_host | combine({'settled': {}}) }}"
