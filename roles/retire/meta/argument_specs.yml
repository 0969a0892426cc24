---
argument_specs:
  main:
    short_description: Stops slurmd on a removed node, and wipes its munge key.
    author: Slurmwright
    options:
      slurm_disk_gone:
        type: str
        description: >-
          Removed hosts whose disks are destroyed or wiped, so that the munge key need not be changed. Only with -e.
