---
- name: Remove the hosts
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Remove the lab
      ansible.builtin.command: slurmwright lab down
      changed_when: true

    - name: Take its inventory out of Molecule's
      ansible.builtin.file:
        path: "{{ lookup('env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/inventory/lab.yml"
        state: absent
