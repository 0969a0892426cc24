---
# Gives every member a new munge key, once the running jobs have ended. Waiting jobs stay.

- name: Check the inventory
  ansible.builtin.import_playbook: _check_inventory.yml

- name: Check the hosts
  hosts: "~^slurm_(controller|login|compute|file_server)$"
  gather_facts: false
  become: true
  tasks:
    - name: Lock the cluster against other runs
      ansible.builtin.import_role: {name: lock, rolespec_validate: false}
    - name: Probe the hosts
      ansible.builtin.import_role: {name: preflight, tasks_from: look, rolespec_validate: false}
    - name: Check that the key can be rotated
      ansible.builtin.import_role: {name: munge_rotation, tasks_from: check, rolespec_validate: false}

- name: Rotate the munge key
  hosts: _slurm_rekeyed
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Give every host the new munge key
      ansible.builtin.import_role: {name: munge_rotation, rolespec_validate: false}
    - name: Check that no job was lost
      ansible.builtin.import_role: {name: compare_jobs, rolespec_validate: false}
