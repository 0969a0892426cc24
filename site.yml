---
# Builds the cluster, or brings it up to date with the inventory.
#
# The model checks every variable once. Ansible's own check (rolespec_validate) would repeat that for each role
# and host, and would reject values as people type them, such as an empty one.

- name: Check the inventory
  # With localhost in it, this play also runs when the inventory is missing or empty.
  hosts: [localhost, "~^slurm_(controller|login|compute)$"]
  gather_facts: false
  tasks:
    - name: Check the inventory
      ansible.builtin.import_role: {name: inventory_check, rolespec_validate: false}
      tags: always

- name: Check the hosts
  hosts: "~^slurm_(controller|login|compute)$"
  gather_facts: false
  become: true
  # Not any_errors_fatal, which would count an unreachable node. The checks stop the run for all.
  tasks:
    - name: Look at the hosts
      ansible.builtin.import_role: {name: preflight, rolespec_validate: false}
      tags: always

- name: Prepare the hosts
  hosts: _slurm_reached
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Accounts
      ansible.builtin.import_role: {name: identity, rolespec_validate: false}
      tags: identity
    - name: Host names
      ansible.builtin.import_role: {name: host_names, rolespec_validate: false}
      tags: host_names
    - name: The munge key
      ansible.builtin.import_role: {name: munge_key, rolespec_validate: false}
      tags: munge
    - name: Packages
      ansible.builtin.import_role: {name: packages, rolespec_validate: false}
      tags: [packages, software]
    - name: Time
      ansible.builtin.import_role: {name: time_sync, rolespec_validate: false}
      tags: time_sync
    - name: The munge daemon
      ansible.builtin.import_role: {name: munge, rolespec_validate: false}
      tags: munge
    # Before Slurm, so that a new node takes no job that it cannot run.
    - name: Mirrors and certificates
      ansible.builtin.import_role: {name: downloads, rolespec_validate: false}
      tags: [nvidia_driver, software]
    - name: NVIDIA's driver
      ansible.builtin.import_role: {name: nvidia_driver, rolespec_validate: false}
      tags: nvidia_driver
    - name: CUDA, Open MPI and the other software
      ansible.builtin.import_role: {name: software, rolespec_validate: false}
      tags: software
    - name: The module command
      ansible.builtin.import_role: {name: lmod, rolespec_validate: false}
      tags: software

- name: Configure and start Slurm
  hosts: _slurm_reached
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Hardware
      ansible.builtin.import_role: {name: hardware, rolespec_validate: false}
      tags: [slurm, verify]
    - name: Slurm's files
      ansible.builtin.import_role: {name: slurm_config, rolespec_validate: false}
      tags: slurm
    - name: The controller
      ansible.builtin.import_role: {name: slurmctld, rolespec_validate: false}
      tags: slurm
    - name: The nodes
      ansible.builtin.import_role: {name: slurmd, rolespec_validate: false}
      tags: slurm
    - name: Receipts
      ansible.builtin.import_role: {name: receipts, rolespec_validate: false}
      tags: always
    - name: Proof
      ansible.builtin.import_role: {name: verify, rolespec_validate: false}
      tags: [slurm, verify]
