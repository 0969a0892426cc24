---
# A controller that is also the login host, and two nodes. node2 has two GPU types and a gap in its devices.
ansible:
  env:
    LAB_OPTIONS: >-
      --ssh-user admin
      --gpu 'node2:3=NVIDIA H100 80GB HBM3'
      --gpu 'node2:0=NVIDIA GeForce GTX 1070'
      --gpu 'node2:2=NVIDIA H100 80GB HBM3'
provisioner:
  inventory:
    group_vars:
      all:
        # With the short cut on, the idempotence step would prove nothing.
        slurm_skip_unchanged: false
        slurm_groups:
          vision: {gid: 3000}
        slurm_users:
          student: {uid: 2001, groups: [vision], comment: "A `student`; 'quoted'"}
scenario:
  test_sequence: [destroy, create, check, converge, idempotence, verify, destroy]
