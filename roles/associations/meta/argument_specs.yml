---
argument_specs:
  main:
    short_description: Sets Slurm's accounts, their users and the QOS as the inventory declares them.
    author: Slurmwright
    options:
      slurm_accounts:
        type: dict
        description: >-
          Each account's users, Unix groups and limits. If you declare any account, Slurm enforces the limits.
      slurm_qos:
        type: dict
        description: Each QOS and its limits.
      slurm_default_account:
        type: raw
        default: default
        description: >-
          The account for users who are in no other. If it is false and limits are enforced, they cannot submit
          jobs.
      slurm_prune_accounting:
        type: bool
        default: false
        description: Also remove the accounts, users and QOS that were made by hand.
      slurm_deny_on_limit:
        type: bool
        default: true
        description: Give normal and each declared QOS the flag DenyOnLimit, unless EnforcePartLimits is off.
