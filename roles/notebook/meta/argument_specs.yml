---
argument_specs:
  main:
    short_description: Installs `cluster-notebook` on the login hosts, which starts JupyterLab in a job.
    description: It comes with `slurm_manage_login`, or with `jupyterlab` in `slurm_software`.
    author: Slurmwright
    options: {}
