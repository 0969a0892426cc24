---
argument_specs:
  main:
    short_description: Creates the slurm and munge accounts and your users, with the same ids on every host.
    author: Slurmwright
    options:
      slurm_uid:
        type: int
        description: >-
          The uid of slurm. Default: the one that hosts already have, else 64030.
      slurm_gid:
        type: int
        description: >-
          The gid of slurm. Default: the one that hosts already have, else 64030.
      slurm_munge_uid:
        type: int
        description: >-
          The uid of munge. Default: the one that hosts already have, else 64031.
      slurm_munge_gid:
        type: int
        description: >-
          The gid of munge. Default: the one that hosts already have, else 64031.
      slurm_users:
        type: dict
        description: >-
          Users by name, each with uid and optionally gid, group, groups, comment, home, shell, ssh_keys,
          admin and state.
      slurm_groups:
        type: dict
        description: Groups by name, each with a gid.
