---
argument_specs:
  main:
    short_description: Installs Slurm, munge and all other packages in one step, and holds Slurm's version.
    author: Slurmwright
    options:
      slurm_packages:
        type: list
        description: Extra packages to install, by their names on the host's system. Per host.
      slurm_build_packages:
        type: list
        description: >-
          Compilers and libraries for every host. The word default stands for the usual ones, which are
          installed when slurm_software is set.
      slurm_repository:
        type: dict
        description: Your own repository of Slurm packages, with their version and names, its address and its key.
