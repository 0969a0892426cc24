---
# Open MPI from Debian's source tarball, with no shared software tree. The tests run site.yml themselves.
provisioner:
  inventory:
    group_vars:
      all:
        slurm_accept_licenses: [nvidia]
        slurm_build_packages: []
        slurm_software_root: /srv/software
scenario:
  test_sequence: [destroy, create, verify, destroy]
