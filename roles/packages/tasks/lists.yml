---
- name: Read the package lists
  slurmwright_package_lists:
  register: _packages_lists

- name: Stop the run for a broken package source on a host that it needs
  ansible.builtin.fail:
    msg: |-
      {{ _packages_lists.broken }}
        Fix: Correct that source or remove it, and run this playbook again.
  when:
    - _packages_lists.broken != ""
    - _slurm_host.is_needed or _slurm_playbook | default('site') not in ('site', 'add_node')

- name: Note that the run goes on without this host
  ansible.builtin.set_fact:
    _slurm_stopped: {unreachable: true, msg: "{{ _packages_lists.broken }}"}
  when: _packages_lists.broken != ""

- name: Leave a host with a broken package source as it is
  ansible.builtin.meta: end_host
  when: _slurm_stopped is defined
