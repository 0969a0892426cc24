---
argument_specs:
  main:
    short_description: Installs Slurm, munge and the other Debian packages in one go, and holds Slurm's.
    options:
      slurm_build_packages:
        type: list
        description: >-
          Compilers and libraries for every host. The word default stands for the usual ones, which are
          installed when slurm_software is set.
