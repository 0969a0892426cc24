---
argument_specs:
  main:
    short_description: Installs the cluster's munge key on every host, before munge's package can create its own.
    author: Slurmwright
    options:
      slurm_munge_key:
        type: str
        no_log: true
        description: >-
          The key in base64, best kept in a vault. Default: a random key, made once on the controller.
      slurm_new_cluster:
        type: bool
        default: false
        description: >-
          Allow a munge key to be generated although some hosts are unreachable or outside --limit. Only with -e.
