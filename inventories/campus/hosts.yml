---
# A separate login host and two kinds of node. The addresses are documentation addresses.
slurm_controller:
  hosts:
    head: {ansible_host: 192.0.2.10}
slurm_login:
  hosts:
    login1: {ansible_host: 192.0.2.11}
slurm_compute:
  children:
    v100_nodes:
      hosts:
        gpu[01:06]:
    old_nodes:
      hosts:
        gpu[07:09]:
