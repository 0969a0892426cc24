---
argument_specs:
  main:
    short_description: Installs CUDA, cuDNN, NCCL, Open MPI and other software, each with a module for Lmod.
    description: Each file in `components/` describes one piece of software.
    author: Slurmwright
    options:
      slurm_software:
        type: list
        elements: raw
        description: The modules, as NAME, NAME/VERSION or a mapping. The word all stands for every component.
      slurm_software_root:
        type: path
        default: /opt/software
        description: The folder that the software is installed in. It may be shared or local; this is detected.
      slurm_conda_mirror:
        type: str
        description: The address of a mirror of the conda-forge channel, or its folder on the hosts.
      slurm_mca_params:
        type: dict
        description: >-
          Open MPI's system-wide MCA parameters, over defaults that follow slurm_network; null drops a default.
      slurm_nccl_config:
        type: dict
        description: The settings of /etc/nccl.conf, over defaults that follow slurm_network; null drops a default.
