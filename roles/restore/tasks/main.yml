---
- name: Skip hosts that are no controller
  ansible.builtin.meta: end_role
  when: _slurm_host.rank == "other" or ansible_check_mode

- name: Remove the files of a restore that never began
  slurmwright_restore:
    step: discard
  when: _slurm_hosts.plan.discards_restore and _slurm_host.rank == "primary"

# After a site's own roles, the hosts are prepared a second time.
- name: Stop here unless restore.yml has passed its checks, and has not loaded the backup yet
  ansible.builtin.meta: end_role
  when: not _slurm_hosts.plan.is_restoring or _restore_loaded is defined

- name: Stop slurmctld, a backup's first, so that it does not take over
  ansible.builtin.systemd_service:
    name: slurmctld
    state: stopped
  when: _slurm_host.rank == "backup"

- name: Load the backup's database and queue
  slurmwright_restore:
    step: load
    plan: "{{ _restore.plan }}"
    state_folder: "{{ _slurm_inventory.plan.state_folder }}"
  register: _restore_loaded
  when: _slurm_host.rank == "primary"

- name: Say what became of the backup's jobs
  ansible.builtin.debug:
    msg: "{{ _restore_loaded.lines | join('\n') }}"
  when: _restore_loaded.lines | default([]) | length > 0

- name: Ignore the controller's receipts for the rest of this run
  ansible.builtin.set_fact:
    _slurm_host: "{{ _slurm_host | combine({'settled': {}}) }}"
