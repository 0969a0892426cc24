---
- name: Skip hosts that keep all their mounts
  ansible.builtin.meta: end_role
  when: _slurm_host.storage.withdrawn | length == 0

- name: Unmount what the inventory no longer lists
  slurmwright_mounts:
    release: "{{ _slurm_host.storage.withdrawn }}"
