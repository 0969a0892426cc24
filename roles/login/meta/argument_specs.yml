---
argument_specs:
  main:
    short_description: Limits each user's CPUs, memory and processes on a login host, and installs `sq`.
    author: Slurmwright
    options:
      slurm_manage_login:
        type: bool
        default: false
        description: Set up the login hosts with limits for each user, everyday tools and a users' guide.
      slurm_login_limits:
        type: dict
        description: >-
          Each user's cpus, memory and processes on a login host. The default is a quarter of the host, and 1024
          processes.
