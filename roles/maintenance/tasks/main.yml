---
- name: Read the package lists
  ansible.builtin.include_tasks: ../../packages/tasks/lists.yml
  when: _slurm_hosts.plan.errand.upgrade and not ansible_check_mode

- name: Upgrade the packages that are not held
  ansible.builtin.apt:
    lock_timeout: 1200
    upgrade: safe
  when: _slurm_hosts.plan.errand.upgrade and _slurm_host.system.family == "debian"

- name: Upgrade the packages that are not locked
  ansible.builtin.dnf:
    name: "*"
    state: latest
    update_only: true
    nobest: true
    lock_timeout: 1200
  when: _slurm_hosts.plan.errand.upgrade and _slurm_host.system.family == "el"
