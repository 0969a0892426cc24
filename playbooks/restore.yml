---
# Rebuilds a controller from a backup: -e slurm_restore_from=ARCHIVE
#
# The archive is unpacked on the controller. It replaces nothing until site.yml's checks have passed in this run.

- name: Check the inventory
  ansible.builtin.import_playbook: _check_inventory.yml

- name: Check the archive, and bring it to the controller
  hosts: "~^slurm_(controller|login|compute|file_server)$"
  gather_facts: false
  become: true
  tasks:
    - name: Lock the cluster against other runs
      ansible.builtin.import_role: {name: lock, rolespec_validate: false}
    - name: Probe the hosts
      ansible.builtin.import_role: {name: preflight, tasks_from: look, rolespec_validate: false}
    - name: Unpack the archive
      ansible.builtin.import_role: {name: restore, tasks_from: unpack, rolespec_validate: false}

- name: Build the cluster from the backup
  ansible.builtin.import_playbook: ../site.yml
  vars:
    _slurm_playbook: restore
