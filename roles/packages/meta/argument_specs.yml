---
argument_specs:
  main:
    short_description: Installs Slurm, munge and what they need in one go, and holds Slurm's packages.
    options: {}
