---
# Makes one archive of the munge key, the queue, our records and the database, and fetches a copy.

- name: Check the inventory
  ansible.builtin.import_playbook: _check_inventory.yml

- name: Back up the controller
  hosts: slurm_controller[0]
  gather_facts: false
  become: true
  tasks:
    - name: Lock the cluster against other runs
      ansible.builtin.import_role: {name: lock, rolespec_validate: false}
    - name: Make the backup archive
      ansible.builtin.import_role: {name: backup, tasks_from: now, rolespec_validate: false}
