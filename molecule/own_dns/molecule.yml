---
# A site that goes its own way: DNS, dotted names, a separate login host, copied files, and its own paths and ids.
ansible:
  env:
    LAB_OPTIONS: --login --domain lab.test
provisioner:
  inventory:
    group_vars:
      all:
        slurm_skip_unchanged: false
        slurm_cluster_name: Campus
        slurm_manage_hosts_file: false
        slurm_configless: false
        slurm_uid: 990
        slurm_munge_gid: 980
        slurm_config:
          statesavelocation: /srv/slurm/state
          SlurmctldLogFile: /var/log/controller.log
          SlurmdSpoolDir: /var/spool/slurmd-%n
          SlurmctldPort: "7817"
          SlurmdPort: 7818
        slurm_partitions:
          short: {Nodes: ALL, MaxTime: "30:00", Default: true}
          long: {Nodes: node2.lab.test, MaxTime: "8-04:00:00", OverSubscribe: false}
        slurm_node: {RealMemory: 2G, Features: [avx2, nvlink]}
        slurm_gpus: [{Type: volta, Count: 1}]
scenario:
  test_sequence: [destroy, create, converge, idempotence, verify, destroy]
