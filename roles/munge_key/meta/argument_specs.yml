---
argument_specs:
  main:
    short_description: Gives every member the cluster's munge key, before the package can make one of its own.
    options:
      slurm_munge_key:
        type: str
        no_log: true
        description: >-
          The key in base64, best kept in a vault. Default: a random key, made once on the controller.
      slurm_new_cluster:
        type: bool
        default: false
        description: Allow making the key although some members are unreachable or outside --limit. Only with -e.
