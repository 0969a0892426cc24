---
- name: Upgrade the packages that are not held
  ansible.builtin.apt:
    update_cache: true
    upgrade: safe
  when: _slurm_hosts.plan.errand.upgrade
