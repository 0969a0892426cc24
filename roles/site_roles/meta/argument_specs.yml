---
argument_specs:
  main:
    short_description: Runs your own roles on a host, and keeps a node from taking jobs if one of them fails.
    author: Slurmwright
    options:
      slurm_site_roles:
        type: dict
        description: >-
          Your own roles, by name or path. Those listed under first run before any package is installed, and those
          under before_slurm before the node may take jobs. Per host.
