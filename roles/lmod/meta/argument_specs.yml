---
argument_specs:
  main:
    short_description: Gives login shells and batch scripts the module command.
    options:
      slurm_default_modules:
        type: list
        description: Modules that every user but root has loaded at login.
