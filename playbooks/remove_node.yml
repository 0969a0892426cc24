---
# Drains nodes, waits for their jobs, takes them out of Slurm and wipes their munge key: -e nodes=HOSTLIST

- name: Check the inventory
  ansible.builtin.import_playbook: _check_inventory.yml
  vars:
    _slurm_playbook: remove_node

- name: Empty the nodes
  hosts: "~^slurm_(controller|login|compute|file_server)$"
  gather_facts: false
  become: true
  vars:
    _slurm_playbook: remove_node
  tasks:
    - name: One run at a time
      ansible.builtin.import_role: {name: lock, rolespec_validate: false}
    - name: Look at the hosts
      ansible.builtin.import_role: {name: preflight, tasks_from: check, rolespec_validate: false}
    - name: Drain and wait
      ansible.builtin.import_role: {name: drain, rolespec_validate: false}
      vars:
        _drain: "{{ _slurm_hosts.plan.errand.drain }}"
    - name: Unmount
      ansible.builtin.import_role: {name: retire, tasks_from: unmount, rolespec_validate: false}

- name: Bring the cluster to its new list of nodes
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
    - name: Take in the whole cluster
      ansible.builtin.import_role: {name: inventory_check, rolespec_validate: false}
    - name: Look at the hosts
      ansible.builtin.import_role: {name: preflight, tasks_from: look, rolespec_validate: false}
    - name: Check them
      ansible.builtin.import_role: {name: munge_rotation, tasks_from: check, rolespec_validate: false}

- name: Rotate the munge key
  hosts: "{{ '_slurm_rekeyed' if '_slurm_rekeyed' in groups | default({}) else '!all' }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Rotate
      ansible.builtin.import_role: {name: munge_rotation, rolespec_validate: false}

- name: End
  hosts: "~^slurm_(controller|login|compute|file_server)$"
  gather_facts: false
  become: true
  tasks:
    - name: No job lost
      ansible.builtin.import_role: {name: compare_jobs, rolespec_validate: false}
    - name: Fail if other nodes cannot take jobs
      ansible.builtin.import_role: {name: summary, tasks_from: verdict, rolespec_validate: false}
