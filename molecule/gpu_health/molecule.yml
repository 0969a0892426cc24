---
# Faults of the cards, first with an admin to mend them and then with slurm_auto_repair. The tests run in order.
ansible:
  env:
    LAB_OPTIONS: --compute 3
provisioner:
  inventory:
    group_vars:
      all:
        slurm_config: {HealthCheckInterval: 3}
