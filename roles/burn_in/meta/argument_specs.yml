---
argument_specs:
  main:
    short_description: Loads the GPUs of drained nodes, times an NCCL all-reduce, and finds those that are slow.
    author: Slurmwright
    options:
      slurm_burn_in_seconds:
        type: int
        default: 600
        description: How long burn_in.yml loads each GPU.
      slurm_burn_in_nccl:
        type: str
        description: The path of libnccl.so.2 on the nodes. By default, that of the module nccl, or else the system's.
