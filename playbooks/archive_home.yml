---
# Moves the home of -e user=NAME, who has left, into an archive in -e to=FOLDER on the homes' server.

- name: Check the inventory
  ansible.builtin.import_playbook: _check_inventory.yml

- name: Archive a home
  hosts: "~^slurm_(controller|login|compute|file_server)$"
  gather_facts: false
  become: true
  max_fail_percentage: 0
  tasks:
    - name: Lock the cluster against other runs
      ansible.builtin.import_role: {name: lock, rolespec_validate: false}
    - name: Archive the home
      ansible.builtin.import_role: {name: archive_home, rolespec_validate: false}
