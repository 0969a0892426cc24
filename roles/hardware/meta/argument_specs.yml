---
argument_specs:
  main:
    short_description: Reads the nodes' hardware, and models and checks the whole cluster.
    options:
      slurm_node:
        type: dict
        description: >-
          Keys for the node's line in slurm.conf, over the detected ones. Default: detected.
      slurm_gpus:
        type: list
        description: >-
          The node's gres.conf lines; an empty list means no GPUs. Default: detected.
      slurm_gres:
        type: list
        description: The node's other gres.conf lines, such as those of mps, or AutoDetect.
      slurm_accept_hardware:
        type: list
        description: Nodes whose present hardware replaces their record, although it is less. Only with -e.
