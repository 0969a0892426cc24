---
argument_specs:
  main:
    short_description: Keeps a time daemon running on each host, and installs chrony where there is none.
    author: Slurmwright
    options:
      slurm_manage_time:
        type: bool
        default: true
        description: >-
          Keep the host's time daemon running, and install chrony where there is none. Turn it off where hosts
          cannot set their clock, as in LXC.
      slurm_time_servers:
        type: list
        description: >-
          Servers for chrony, which then replaces any other time daemon. If one is a host of the cluster, it serves
          the time to the others.
