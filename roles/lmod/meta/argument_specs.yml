---
argument_specs:
  main:
    short_description: Sets up Lmod's `module` command for login shells and batch scripts.
    author: Slurmwright
    options:
      slurm_default_modules:
        type: list
        description: Modules that every user but root has loaded at login.
