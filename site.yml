---
# Builds the cluster, or brings it up to date with the inventory.

- name: Check the inventory
  # With localhost in it, this play also runs when the inventory is missing or empty.
  hosts: [localhost, "~^slurm_(controller|login|compute)$"]
  gather_facts: false
  roles:
    - {role: inventory_check, tags: always}

- name: Check the hosts
  hosts: "~^slurm_(controller|login|compute)$"
  gather_facts: false
  become: true
  any_errors_fatal: true
  roles:
    - {role: preflight, tags: always}

- name: Prepare the hosts
  hosts: _slurm_reached
  gather_facts: false
  become: true
  any_errors_fatal: true
  roles:
    - {role: identity, tags: identity}
    - {role: host_names, tags: host_names}
    - {role: munge_key, tags: munge}
    - {role: packages, tags: packages}
    - {role: time_sync, tags: time_sync}
    - {role: munge, tags: munge}

- name: Configure and start Slurm
  hosts: _slurm_reached
  gather_facts: false
  become: true
  any_errors_fatal: true
  roles:
    - {role: hardware, tags: [slurm, verify]}
    - {role: slurm_config, tags: slurm}
    - {role: slurmctld, tags: slurm}
    - {role: slurmd, tags: slurm}
    - {role: receipts, tags: always}
    - {role: verify, tags: [slurm, verify]}
