---
argument_specs:
  main:
    short_description: >-
      Detects each node's CPUs, memory and GPUs, and checks the planned Slurm configuration against them.
    author: Slurmwright
    options:
      slurm_node:
        type: dict
        description: Keys for the node's line in slurm.conf. They override the detected values. Per host.
      slurm_gpus:
        type: list
        description: >-
          The node's gres.conf lines; an empty list means no GPUs. Default: detected. Per host.
      slurm_gres:
        type: list
        description: The node's other gres.conf lines, such as those of mps, or AutoDetect. Per host.
      slurm_accept_hardware:
        type: list
        description: Nodes to accept as they are, although they have less hardware than was recorded. Only with -e.
