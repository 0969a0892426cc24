---
argument_specs:
  main:
    short_description: Installs Slurm's HealthCheckProgram, which checks a node's GPUs, mounts and disks.
    description: >-
      The program drains a node that has a fault, and resumes it when the fault is gone. It also resumes a healthy
      node that Slurm set DOWN because it rebooted.
    author: Slurmwright
    options:
      slurm_health_mounts:
        type: list
        description: Mount points to check, besides those of /etc/fstab. Per host.
      slurm_health_disk_percent:
        type: int
        default: 99
        description: A disk counts as full when this percentage of its space or inodes is used. Per host.
