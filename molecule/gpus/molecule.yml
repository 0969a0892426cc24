---
# Unlike cards, a display card, and the node that the tests add. They run in order.
ansible:
  env:
    LAB_OPTIONS: >-
      --compute 2
      --gpu 'node1:1=NVIDIA A100-SXM4-40GB' --gpu 'node1:0=NVIDIA A100-SXM4-40GB'
      --gpu 'node2:2=DGX Display' --gpu 'node2:0=NVIDIA A100-SXM4-80GB' --gpu 'node2:1=NVIDIA A100-SXM4-80GB'
provisioner:
  inventory:
    group_vars:
      all:
        slurm_accounting: true
        slurm_database_memory: 128M
        slurm_config: {JobAcctGatherFrequency: task=1}
        slurm_accounts:
          lab: {Users: [demo]}
        slurm_gpu_shards: 4
        slurm_manage_login: true
