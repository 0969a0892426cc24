---
argument_specs:
  main:
    short_description: Builds packages of Slurm, pyxis and enroot from their tarballs, and hands them out.
    author: Slurmwright
    options:
      slurm_build:
        type: dict
        description: >-
          The version and sha256 of a Slurm tarball to build and install, and optionally its source, a path or
          a web address.
