---
# Loads the GPUs of the nodes in -e nodes=HOSTLIST, and keeps out those that fail or are slow beside their peers.

- name: Check the inventory
  ansible.builtin.import_playbook: _check_inventory.yml
  vars:
    _slurm_playbook: burn_in

- name: Check the hosts
  hosts: "~^slurm_(controller|login|compute|file_server)$"
  gather_facts: false
  become: true
  vars:
    _slurm_playbook: burn_in
  tasks:
    - name: Lock the cluster against other runs
      ansible.builtin.import_role: {name: lock, rolespec_validate: false}
    - name: Probe the hosts
      ansible.builtin.import_role: {name: preflight, rolespec_validate: false}
    - name: Select the nodes to load
      ansible.builtin.group_by:
        key: _slurm_burnt_in
      changed_when: false
      when: inventory_hostname in _slurm_hosts.plan.errand.nodes

- name: Burn the nodes in
  hosts: _slurm_burnt_in
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Check that the nodes have what the burn-in needs
      ansible.builtin.import_role: {name: burn_in, tasks_from: check, rolespec_validate: false}
    - name: Drain the nodes and wait for their jobs
      ansible.builtin.import_role: {name: drain, rolespec_validate: false}
      vars:
        _drain: "{{ _slurm_hosts.plan.errand.drain | combine({'nodes': ansible_play_batch}) }}"
    - name: Load the GPUs, and judge them
      ansible.builtin.import_role: {name: burn_in, rolespec_validate: false}
    - name: Test and resume the nodes that have passed
      ansible.builtin.import_role: {name: admit, rolespec_validate: false}
      vars:
        _admit: "{{ _slurm_hosts.plan.errand.admit | combine({'nodes': ansible_play_batch}) }}"
    - name: Check that no job was lost
      ansible.builtin.import_role: {name: compare_jobs, rolespec_validate: false}
    - name: Summary
      ansible.builtin.import_role: {name: summary, tasks_from: maintenance, rolespec_validate: false}
    # The summary passes over a node that its admin has drained.
    - name: Fail if a node has failed its burn-in
      ansible.builtin.fail:
        msg: "{{ _burn_in_verdict.reasons }}"
      run_once: true
      when: _burn_in_verdict.reasons | default({}) | length > 0
