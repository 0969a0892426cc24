---
# Brings Slurm to the inventory's release, or to its newest patch, while jobs run.

- name: Check the inventory
  ansible.builtin.import_playbook: _check_inventory.yml
  vars:
    _slurm_playbook: upgrade

- name: Check the hosts
  hosts: "~^slurm_(controller|login|compute|file_server)$"
  gather_facts: false
  become: true
  # A failure stops the run for all, but a node that is away does not.
  max_fail_percentage: 0
  vars: &variables
    _slurm_playbook: upgrade
    _slurm_host: "{{ _slurm_hosts.plan.hosts[inventory_hostname] }}"
    _slurm_receipts: []
  tasks:
    - name: Lock the cluster against other runs
      ansible.builtin.import_role: {name: lock, rolespec_validate: false}
    - name: Take up an upgrade that was cut off
      ansible.builtin.import_role: {name: upgrade, tasks_from: take_up, rolespec_validate: false}
    - name: Probe the hosts
      ansible.builtin.import_role: {name: preflight, rolespec_validate: false}
    - name: Select the hosts that can be reached
      ansible.builtin.group_by: {key: _slurm_reached}
      changed_when: false
      when: inventory_hostname in _slurm_hosts.plan.hosts

- name: Fetch the packages, and rehearse
  hosts: _slurm_reached
  gather_facts: false
  become: true
  any_errors_fatal: true
  vars: *variables
  tasks:
    - name: Build packages from tarballs
      ansible.builtin.import_role: {name: tarballs, rolespec_validate: false}
    - name: Refuse a check that could rehearse nothing
      ansible.builtin.fail:
        msg: |-
          A check builds no packages, so the upgrade cannot be rehearsed yet.
            Fix: Run site.yml, which builds them and moves no Slurm. Then check again.
      run_once: true
      when: ansible_check_mode and _slurm_hosts.plan.builds | length > 0
    - name: Bring pyxis for the new release
      ansible.builtin.import_role: {name: containers, tasks_from: bring, rolespec_validate: false}
      check_mode: false
      when: _slurm_host.containers is not none
    - name: Fetch the packages
      ansible.builtin.import_role: {name: packages, tasks_from: fetch, rolespec_validate: false}
    - name: Plan and rehearse
      ansible.builtin.import_role: {name: upgrade, tasks_from: plan, rolespec_validate: false}
    - name: Stop a check here
      ansible.builtin.meta: end_play
      when: ansible_check_mode
    - name: Prepare the hosts
      ansible.builtin.import_role: {name: upgrade, tasks_from: prepare, rolespec_validate: false}
    - name: Point apt or dnf to the new Slurm
      ansible.builtin.import_role: {name: packages, tasks_from: repository, rolespec_validate: false}

- name: Upgrade slurmdbd and the controllers
  hosts: "{{ '_slurm_upgraded_controllers' if '_slurm_upgraded_controllers' in groups | default({}) else '!all' }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  vars: *variables
  tasks:
    - name: Wait for the jobs on controllers that are nodes too
      ansible.builtin.import_role: {name: drain, rolespec_validate: false}
      vars:
        _upgrade_plan: "{{ _slurm_cluster.plan.upgrade }}"
        _drain: "{{ _upgrade_plan.drain | combine({'nodes': _upgrade_plan.to_empty_first}) }}"
    - name: Back up the controller
      ansible.builtin.import_role: {name: backup, tasks_from: now, rolespec_validate: false}
      when: _slurm_host.rank == "primary"
    - name: Swap the controllers
      ansible.builtin.import_role: {name: upgrade, tasks_from: controllers, rolespec_validate: false}
    # restore.yml takes only an archive of the installed release.
    - name: Back up the upgraded controller
      ansible.builtin.import_role: {name: backup, tasks_from: now, rolespec_validate: false}
      when: _slurm_host.rank == "primary"
    - name: Check that no job was lost
      ansible.builtin.import_role: {name: compare_jobs, rolespec_validate: false}

- name: Upgrade a batch of nodes
  hosts: "{{ '_slurm_upgraded_nodes' if '_slurm_upgraded_nodes' in groups | default({}) else '!all' }}"
  serial: >-
    {{ hostvars[groups._slurm_upgraded_nodes[0]]._slurm_cluster.plan.upgrade.batches
       if '_slurm_upgraded_nodes' in groups | default({}) else 1 }}
  gather_facts: false
  become: true
  any_errors_fatal: true
  vars: *variables
  tasks:
    - name: Empty, swap and test the nodes
      ansible.builtin.import_role: {name: upgrade, tasks_from: nodes, rolespec_validate: false}
    - name: Check that no job was lost
      ansible.builtin.import_role: {name: compare_jobs, rolespec_validate: false}

- name: Upgrade the login hosts and file servers
  hosts: "{{ '_slurm_upgraded_others' if '_slurm_upgraded_others' in groups | default({}) else '!all' }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  vars: *variables
  tasks:
    - name: Swap Slurm's commands
      ansible.builtin.import_role: {name: upgrade, rolespec_validate: false}

- name: Check the result
  hosts: slurm_controller[0]
  gather_facts: false
  become: true
  tasks:
    - name: Stop a check here
      ansible.builtin.meta: end_play
      when: ansible_check_mode
    - name: Check that no job was lost
      ansible.builtin.import_role: {name: compare_jobs, rolespec_validate: false}
    - name: Summary
      ansible.builtin.import_role: {name: upgrade, tasks_from: summary, rolespec_validate: false}
