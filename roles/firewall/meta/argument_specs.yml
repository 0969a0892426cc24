---
argument_specs:
  main:
    short_description: Opens Slurm's ports to the cluster's hosts, where ufw or firewalld is on.
    author: Slurmwright
    options:
      slurm_manage_firewall:
        type: bool
        default: true
        description: >-
          Add Slurmwright's rules to a firewall that is on. No firewall is ever turned on or off. Per host.
