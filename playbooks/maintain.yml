---
# Takes nodes through maintenance, a batch at a time, and stops at the first batch that fails.
# Without -e nodes=HOSTLIST, it takes them all.

- name: Check the inventory
  ansible.builtin.import_playbook: _check_inventory.yml
  vars:
    _slurm_playbook: maintain

- name: Check the hosts
  hosts: "~^slurm_(controller|login|compute|file_server)$"
  gather_facts: false
  become: true
  vars:
    _slurm_playbook: maintain
  tasks:
    - name: Lock the cluster against other runs
      ansible.builtin.import_role: {name: lock, rolespec_validate: false}
    - name: Probe the hosts
      ansible.builtin.import_role: {name: preflight, rolespec_validate: false}
    - name: Select the nodes to maintain
      ansible.builtin.group_by:
        key: _slurm_maintained
      changed_when: false
      when: inventory_hostname in _slurm_hosts.plan.errand.nodes

- name: Maintain a batch of nodes
  hosts: _slurm_maintained
  order: sorted
  serial: "{{ hostvars[groups._slurm_maintained[0]]._slurm_hosts.plan.errand.batch | default(1) }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  vars:
    _slurm_host: "{{ _slurm_hosts.plan.hosts[inventory_hostname] }}"
    _slurm_receipts: []
  tasks:
    - name: Drain the nodes and wait for their jobs
      ansible.builtin.import_role: {name: drain, rolespec_validate: false}
      vars:
        _drain: "{{ _slurm_hosts.plan.errand.drain | combine({'nodes': ansible_play_batch}) }}"
    - name: Run the site's own roles (first)
      ansible.builtin.import_role: {name: site_roles, rolespec_validate: false, public: false}
      vars: {_site_roles_hook: first}
    - name: Upgrade packages
      ansible.builtin.import_role: {name: maintenance, rolespec_validate: false}
    - name: Configure mirrors and CA certificates
      ansible.builtin.import_role: {name: downloads, rolespec_validate: false}
    - name: Install the NVIDIA driver
      ansible.builtin.import_role: {name: nvidia_driver, rolespec_validate: false}
    - name: Reboot if asked
      ansible.builtin.import_role: {name: maintenance, tasks_from: reboot, rolespec_validate: false}
    - name: Run the site's own roles (before_slurm)
      ansible.builtin.import_role: {name: site_roles, rolespec_validate: false, public: false}
      vars: {_site_roles_hook: before_slurm}
    - name: Start slurmd
      ansible.builtin.import_role: {name: maintenance, tasks_from: start, rolespec_validate: false}
    - name: Test and resume the nodes
      ansible.builtin.import_role: {name: admit, rolespec_validate: false}
      vars:
        _admit: "{{ _slurm_hosts.plan.errand.admit | combine({'nodes': ansible_play_batch}) }}"
    - name: Check that no job was lost
      ansible.builtin.import_role: {name: compare_jobs, rolespec_validate: false}
    - name: Summary
      ansible.builtin.import_role: {name: summary, tasks_from: maintenance, rolespec_validate: false}
