---
argument_specs:
  main:
    short_description: Installs NVIDIA's driver on hosts that have a GPU, holds its version and loads it at boot.
    author: Slurmwright
    options:
      slurm_manage_nvidia_driver:
        type: bool
        description: >-
          Install and manage the driver. The default is true if a source, version or module is set. Per host.
      slurm_nvidia_driver_source:
        type: str
        choices: [debian, nvidia]
        description: >-
          Where the packages come from. By default Debian's if they suit the cards and no mirror is set. Per host.
      slurm_nvidia_driver_version:
        type: str
        description: A branch or a full version of the driver. Any other installed driver is replaced. Per host.
      slurm_nvidia_driver_module:
        type: str
        choices: [open, proprietary]
        description: The kind of kernel module. By default, the one that the cards need. Per host.
      slurm_nvidia_mirror:
        type: str
        description: A mirror of NVIDIA's repositories. Give the address of the folder that holds debian13/x86_64.
      slurm_nvidia_key_sha256:
        type: str
        description: The checksum of the repository's signing key. Needed for a mirror on plain http.
