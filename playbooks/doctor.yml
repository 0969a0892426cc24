---
# Names the cause and the fix of each fault that it finds, and changes nothing.

- name: Check the inventory
  ansible.builtin.import_playbook: _check_inventory.yml

- name: Examine the cluster
  hosts: "~^slurm_(controller|login|compute|file_server)$"
  gather_facts: false
  become: true
  tasks:
    - name: Probe the hosts
      ansible.builtin.import_role: {name: preflight, tasks_from: look, rolespec_validate: false}
    - name: Diagnose faults
      ansible.builtin.import_role: {name: doctor, rolespec_validate: false}
