---
argument_specs:
  main:
    short_description: Keeps systemd-logind from deleting a job's shared memory and files when its owner logs out.
    author: Slurmwright
    options: {}
