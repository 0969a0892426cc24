---
# A working cluster. Each test plants a fault, and sees what the doctor, the health check and site.yml make of it.
ansible:
  env:
    LAB_OPTIONS: --compute 2
provisioner:
  inventory:
    group_vars:
      all:
        slurm_config: {HealthCheckInterval: 5}
