---
argument_specs:
  main:
    short_description: Installs the prolog and epilog that give each job its $SLURM_TMPDIR.
    author: Slurmwright
    options:
      slurm_job_tmpdir:
        type: bool
        default: false
        description: Give each job a private folder on each of its nodes, and remove it afterwards.
      slurm_local_scratch:
        type: str
        default: /localscratch
        description: The folder on each node that holds the jobs' private folders and enroot's unpacked images.
