---
- name: Refuse a call that names no user or folder
  ansible.builtin.fail:
    msg: Name the user and a folder on the homes' server, as in -e user=student1 -e to=/srv/archive.
  run_once: true
  when: user is undefined or to is undefined

- name: Check that the user has left, and runs nothing
  slurmwright_archive_home:
    user: "{{ user }}"
    is_controller: "{{ inventory_hostname == _slurm_inventory.plan.controller }}"
  ignore_unreachable: "{{ inventory_hostname != _slurm_inventory.plan.controller }}"

- name: Refuse a run that has left the controller out
  ansible.builtin.fail:
    msg: Only the controller knows who has left. Run this without --limit.
  run_once: true
  when: _slurm_inventory.plan.controller not in ansible_play_hosts

- name: Pack the home, compare the archive with it, and remove it
  slurmwright_archive_home:
    user: "{{ user }}"
    folder: "{{ to }}"
  register: _archive_home
  delegate_to: "{{ _slurm_inventory.plan.accounts.people.homes | first }}"
  run_once: true

- name: Say where it is
  ansible.builtin.debug:
    msg: "{{ _archive_home.msg }}"
  run_once: true
