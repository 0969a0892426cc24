---
argument_specs:
  main:
    short_description: Installs your own topology.conf, prologs, job_submit.lua and similar files on the hosts.
    author: Slurmwright
    options:
      slurm_topology:
        type: dict
        description: >-
          The network's switches, each with its Nodes or the Switches under it. They become topology.conf.
      slurm_files:
        type: dict
        description: Maps a name in /etc/slurm, or a path on the hosts, to a text file on the control machine.
