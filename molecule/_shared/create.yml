---
- name: Start bare hosts
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start the lab
      ansible.builtin.command: slurmwright lab up --os {{ lookup('env', 'LAB_OS') }} {{ lookup('env', 'LAB_OPTIONS') }}
      register: lab
      changed_when: true

    - name: Add its inventory to Molecule's
      ansible.builtin.file:
        src: "{{ lab.stdout_lines | last }}"
        dest: "{{ lookup('env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/inventory/lab.yml"
        state: link
