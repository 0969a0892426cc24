---
# Builds the cluster, or brings it up to date with the inventory.
#
# The model checks every variable once. Ansible's own check (rolespec_validate) would repeat that for each role
# and host, and would reject values as people type them, such as an empty one. A public role's variables would be
# merged into those of every task.

- name: Check the inventory
  ansible.builtin.import_playbook: playbooks/_check_inventory.yml

- name: Check the hosts
  hosts: "~^slurm_(controller|login|compute|file_server)$"
  gather_facts: false
  become: true
  # Not any_errors_fatal, which would count an unreachable node. The checks stop the run for all.
  tasks:
    - name: One run at a time
      ansible.builtin.import_role: {name: lock, rolespec_validate: false, public: false}
      tags: always
    - name: Look at the hosts
      ansible.builtin.import_role: {name: preflight, rolespec_validate: false, public: false}
      tags: always

- name: Prepare the hosts
  hosts: _slurm_reached
  gather_facts: false
  become: true
  # A failure stops the run for all, but a node that drops out does not.
  max_fail_percentage: 0
  tasks:
    # First, since the homes may be on a server that is gone for good.
    - name: File systems that are to go
      ansible.builtin.import_role: {name: mounts, tasks_from: release, rolespec_validate: false, public: false}
      tags: storage
    - name: Accounts
      ansible.builtin.import_role: {name: identity, rolespec_validate: false, public: false}
      tags: identity
    - name: Host names
      ansible.builtin.import_role: {name: host_names, rolespec_validate: false, public: false}
      tags: host_names
    - name: The munge key
      ansible.builtin.import_role: {name: munge_key, rolespec_validate: false, public: false}
      tags: munge
    - name: Packages
      ansible.builtin.import_role: {name: packages, rolespec_validate: false, public: false}
      tags: [packages, software, storage]
    - name: Firewalls
      ansible.builtin.import_role: {name: firewall, rolespec_validate: false, public: false}
      tags: [firewall, storage, slurm]
    - name: SELinux and AppArmor
      ansible.builtin.import_role: {name: confinement, rolespec_validate: false, public: false}
      tags: [storage, slurm, software]
    - name: Time
      ansible.builtin.import_role: {name: time_sync, rolespec_validate: false, public: false}
      tags: time_sync
    - name: The munge daemon
      ansible.builtin.import_role: {name: munge, rolespec_validate: false, public: false}
      tags: munge
    - name: File servers
      ansible.builtin.import_role: {name: file_server, rolespec_validate: false, public: false}
      tags: storage
    - name: Shared file systems
      ansible.builtin.import_role: {name: mounts, rolespec_validate: false, public: false}
      tags: storage
    - name: Homes, scratch and project folders
      ansible.builtin.import_role: {name: user_folders, rolespec_validate: false, public: false}
      tags: [storage, identity]
    - name: The accounting database
      ansible.builtin.import_role: {name: database, rolespec_validate: false, public: false}
      tags: accounting
    - name: A backup that is to be restored
      ansible.builtin.import_role: {name: restore, rolespec_validate: false, public: false}
      tags: slurm
    - name: Backups on a timer
      ansible.builtin.import_role: {name: backup, rolespec_validate: false, public: false}
      tags: backup
    # Before Slurm, so that a new node takes no job that it cannot run.
    - name: Mirrors and certificates
      ansible.builtin.import_role: {name: downloads, rolespec_validate: false, public: false}
      tags: [nvidia_driver, software]
    - name: NVIDIA's driver
      ansible.builtin.import_role: {name: nvidia_driver, rolespec_validate: false, public: false}
      tags: nvidia_driver
    - name: CUDA, Open MPI and the other software
      ansible.builtin.import_role: {name: software, rolespec_validate: false, public: false}
      tags: software
    - name: The module command
      ansible.builtin.import_role: {name: lmod, rolespec_validate: false, public: false}
      tags: software
    - name: Logouts that spare jobs
      ansible.builtin.import_role: {name: logouts, rolespec_validate: false, public: false}
      tags: slurm
    - name: Folders for jobs
      ansible.builtin.import_role: {name: job_folders, rolespec_validate: false, public: false}
      tags: [slurm, containers]
    - name: Job containers
      ansible.builtin.import_role: {name: containers, rolespec_validate: false, public: false}
      tags: containers
    - name: Login hosts
      ansible.builtin.import_role: {name: login, rolespec_validate: false, public: false}
      tags: login

- name: Tell the nodes that add_node.yml and remove_node.yml leave alone
  hosts: slurm_compute:!_slurm_reached
  gather_facts: false
  become: true
  tasks:
    - name: Host names
      ansible.builtin.import_role: {name: bystanders, rolespec_validate: false, public: false}
      tags: host_names

- name: Configure and start Slurm
  hosts: "~^_slurm_(reached|followers)$"
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Hardware
      ansible.builtin.import_role: {name: hardware, rolespec_validate: false, public: false}
      tags: [slurm, verify, accounting, login]
    - name: Rehearsal
      ansible.builtin.import_role: {name: rehearsal, rolespec_validate: false, public: false}
      tags: slurm
    - name: Plan
      ansible.builtin.import_role: {name: rehearsal, tasks_from: plan, rolespec_validate: false, public: false}
      tags: [slurm, accounting]
    - name: Accounts and QOS that the new files need
      ansible.builtin.import_role: {name: associations, tasks_from: ahead, rolespec_validate: false, public: false}
      tags: slurm
    - name: Test jobs on the old files, to compare with
      ansible.builtin.import_role: {name: verify, tasks_from: before, rolespec_validate: false, public: false}
      tags: slurm
    - name: Go live, or go back
      block:
        - name: The way back
          ansible.builtin.import_role: {name: change, rolespec_validate: false, public: false}
          tags: slurm
        - name: The health check
          ansible.builtin.import_role: {name: health_check, rolespec_validate: false, public: false}
          tags: slurm
        - name: The site's own files
          ansible.builtin.import_role: {name: site_files, rolespec_validate: false, public: false}
          tags: slurm
        - name: Slurm's files
          ansible.builtin.import_role: {name: slurm_config, rolespec_validate: false, public: false}
          tags: slurm
        - name: The controller
          ansible.builtin.import_role: {name: slurmctld, rolespec_validate: false, public: false}
          tags: slurm
        - name: Nodes that must wait
          ansible.builtin.import_role: {name: hold, rolespec_validate: false, public: false}
          tags: slurm
        - name: The nodes
          ansible.builtin.import_role: {name: slurmd, rolespec_validate: false, public: false}
          tags: slurm
        - name: The users' guide
          ansible.builtin.import_role: {name: guide, rolespec_validate: false, public: false}
          tags: [slurm, login]
        - name: Receipts
          ansible.builtin.import_role: {name: receipts, rolespec_validate: false, public: false}
          tags: always
        - name: Proof
          ansible.builtin.import_role: {name: verify, rolespec_validate: false, public: false}
          tags: [slurm, verify]
        - name: Close a good change
          ansible.builtin.import_role: {name: change, tasks_from: close, rolespec_validate: false, public: false}
          tags: slurm
      rescue:
        - name: The last good files
          ansible.builtin.import_role: {name: roll_back, rolespec_validate: false, public: false}
          tags: always
    - name: Ports that are no longer used
      ansible.builtin.import_role: {name: firewall, tasks_from: close, rolespec_validate: false, public: false}
      tags: slurm
    # After the proof: only a job that started under the new files can take a session in.
    - name: SSH into jobs
      ansible.builtin.import_role: {name: ssh_to_jobs, rolespec_validate: false, public: false}
      tags: slurm
    - name: Its receipt
      ansible.builtin.import_role: {name: receipts, rolespec_validate: false, public: false}
      tags: slurm
    - name: New and mended nodes
      ansible.builtin.import_role: {name: admit, rolespec_validate: false, public: false}
      vars:
        _admit: "{{ _slurm_cluster.plan.service.admit }}"
      tags: slurm
    - name: Accounts, users and QOS
      ansible.builtin.import_role: {name: associations, rolespec_validate: false, public: false}
      tags: [slurm, accounting]
    - name: Reservations
      ansible.builtin.import_role: {name: reservations, rolespec_validate: false, public: false}
      tags: [slurm, accounting]
    - name: No job lost
      ansible.builtin.import_role: {name: compare_jobs, rolespec_validate: false, public: false}
      tags: always
    - name: Summary
      ansible.builtin.import_role: {name: summary, rolespec_validate: false, public: false}
      tags: [slurm, verify]
