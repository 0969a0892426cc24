---
# Writes what the probe sees on each host to the file `probes_to`, so that edits can be planned without Ansible.
- name: Check the inventory
  ansible.builtin.import_playbook: ../../../playbooks/_check_inventory.yml

- name: Gather the probes
  hosts: all
  gather_facts: false
  become: true
  tasks:
    - name: Look at the hosts
      ansible.builtin.import_role: {name: preflight, tasks_from: look, rolespec_validate: false}

    - name: Write them down
      ansible.builtin.copy:
        content: "{{ dict(groups.all | zip(groups.all | map('extract', hostvars, '_slurm_probe'))) | to_json }}"
        dest: "{{ probes_to }}"
        mode: "0600"
      delegate_to: localhost
      become: false
      run_once: true # noqa: run-once[task]
