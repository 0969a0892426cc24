---
argument_specs:
  main:
    short_description: Upgrades the packages of a drained, empty node, and reboots it if you ask.
    author: Slurmwright
    options:
      slurm_maintain_batch:
        type: int
        default: 1
        description: How many nodes are out of service at a time.
      slurm_maintain_upgrade:
        type: bool
        default: true
        description: Upgrade the packages that are not held.
      slurm_maintain_reboot:
        type: bool
        default: false
        description: Reboot each node.
