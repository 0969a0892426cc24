---
# Drains nodes, waits for their jobs, takes them out of Slurm and wipes their munge key: -e nodes=HOSTLIST

- name: Check the inventory
  ansible.builtin.import_playbook: _check_inventory.yml
  vars:
    _slurm_playbook: remove_node

- name: Drain the nodes
  hosts: "~^slurm_(controller|login|compute|file_server)$"
  gather_facts: false
  become: true
  vars:
    _slurm_playbook: remove_node
  tasks:
    - name: Lock the cluster against other runs
      ansible.builtin.import_role: {name: lock, rolespec_validate: false}
    - name: Probe the hosts
      ansible.builtin.import_role: {name: preflight, tasks_from: check, rolespec_validate: false}
    - name: Drain the nodes and wait for their jobs
      ansible.builtin.import_role: {name: drain, rolespec_validate: false}
      vars:
        _drain: "{{ _slurm_hosts.plan.errand.drain }}"
    - name: Unmount shared file systems
      ansible.builtin.import_role: {name: retire, tasks_from: unmount, rolespec_validate: false}

- name: Take the nodes out of Slurm's config
  ansible.builtin.import_playbook: ../site.yml
  vars:
    _slurm_playbook: remove_node

- name: Clean the removed nodes
  hosts: "~^slurm_(controller|login|compute|file_server)$"
  gather_facts: false
  become: true
  tasks:
    - name: Stop slurmd and wipe the key
      ansible.builtin.import_role: {name: retire, rolespec_validate: false}

- name: Check the hosts for a new munge key, if a removed one could not be wiped
  hosts: "{{ '_slurm_rotating' if '_slurm_rotating' in groups | default({}) else '!all' }}"
  gather_facts: false
  become: true
  tasks:
    - name: Check the inventory again, for all hosts
      ansible.builtin.import_role: {name: inventory_check, rolespec_validate: false}
    - name: Probe the hosts
      ansible.builtin.import_role: {name: preflight, tasks_from: look, rolespec_validate: false}
    - name: Check that the key can be rotated
      ansible.builtin.import_role: {name: munge_rotation, tasks_from: check, rolespec_validate: false}

- name: Rotate the munge key
  hosts: "{{ '_slurm_rekeyed' if '_slurm_rekeyed' in groups | default({}) else '!all' }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Give every host the new munge key
      ansible.builtin.import_role: {name: munge_rotation, rolespec_validate: false}

- name: Check the result
  hosts: _slurm_to_configure
  gather_facts: false
  become: true
  tasks:
    - name: Check that no job was lost
      ansible.builtin.import_role: {name: compare_jobs, rolespec_validate: false}
    - name: Fail if other nodes cannot take jobs
      ansible.builtin.import_role: {name: summary, tasks_from: verdict, rolespec_validate: false}
