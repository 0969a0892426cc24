---
argument_specs:
  main:
    short_description: Exports a host's file systems over NFS, to the cluster's hosts only.
    description: Its settings are in `slurm_storage`.
    author: Slurmwright
    options: {}
