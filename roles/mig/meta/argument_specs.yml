---
argument_specs:
  main:
    short_description: Cuts cards into MIG slices on nodes that have no job, and again at each boot.
    author: Slurmwright
    options:
      slurm_mig:
        type: dict
        description: >-
          The MIG profiles of each card, by its number in nvidia-smi or `all`, such as `{0: [3g.20gb, 3g.20gb]}`.
          Per host.
      slurm_gpu_shards:
        type: int
        description: How many small jobs can share each whole card, with `--gres=shard:1`. Per host.
