---
argument_specs:
  main:
    short_description: Lets a user ssh to a node only while they have a job there, and holds the session inside it.
    options:
      slurm_ssh_adopt:
        type: bool
        default: true
        description: >-
          Turn pam_slurm_adopt on, on the nodes that are neither a login host nor a controller. With
          slurm_take_over, the default is false.
      slurm_admin_users:
        type: list
        description: Users who always get in, and have no caps on a login host. Whoever runs Ansible is one too.
      slurm_admin_groups:
        type: list
        description: The same for the members of these groups. By default sudo, or wheel on EL.
