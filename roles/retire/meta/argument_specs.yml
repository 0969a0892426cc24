---
argument_specs:
  main:
    short_description: Stops slurmd on a removed node, and wipes its munge key.
    options:
      slurm_disk_gone:
        type: str
        description: Hosts that have left, and whose disks are destroyed or wiped, so the key may stay. Only with -e.
