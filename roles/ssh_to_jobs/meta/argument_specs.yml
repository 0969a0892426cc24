---
argument_specs:
  main:
    short_description: Sets up pam_slurm_adopt, so that a user can ssh to a node only while they have a job there.
    description: The session runs inside that job, and within its limits.
    author: Slurmwright
    options:
      slurm_ssh_adopt:
        type: bool
        default: true
        description: >-
          Turn on pam_slurm_adopt for the nodes that are neither a login host nor a controller. With
          slurm_take_over, the default is false.
      slurm_admin_users:
        type: list
        description: >-
          Users who may always ssh to a node, and have no limits on a login host. The user who runs Ansible is
          always one.
      slurm_admin_groups:
        type: list
        description: Groups whose members count as slurm_admin_users. By default sudo, or wheel on EL.
