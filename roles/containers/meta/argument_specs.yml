---
argument_specs:
  main:
    short_description: Installs the site's packages of enroot and pyxis, for srun --container-image.
    options:
      slurm_pyxis_package:
        type: dict
        description: The source (a path or a web address) and sha256 of pyxis's .deb. It turns job containers on.
      slurm_enroot_package:
        type: dict
        description: The same for enroot. The source defaults to its release 4.1.2.
      slurm_enroot_caps_package:
        type: dict
        description: The same for enroot+caps, which lets users import Docker images. Optional.
      slurm_nvidia_container_mirror:
        type: raw
        description: A copy of NVIDIA's libnvidia-container repository. With false, you install its tools yourself.
      slurm_nvidia_container_key_sha256:
        type: str
        description: The checksum of that repository's key. Needed for a mirror on plain http.
