---
argument_specs:
  main:
    short_description: Caps what each user may take of a login host, and installs sq.
    options:
      slurm_manage_login:
        type: bool
        default: false
        description: Give the login hosts caps, everyday tools, and a user guide for this cluster.
      slurm_login_limits:
        type: dict
        description: Each user's cpus, memory and processes. By default a quarter of the host, and 1024.
