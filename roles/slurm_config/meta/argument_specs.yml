---
argument_specs:
  main:
    short_description: Writes slurm.conf, gres.conf, cgroup.conf and the controller's record of the hosts.
    author: Slurmwright
    options:
      slurm_cluster_name:
        type: str
        default: cluster
        description: Slurm's ClusterName.
      slurm_config:
        type: dict
        description: Any slurm.conf keys, over the defaults; null drops a default.
      slurm_cgroup_config:
        type: dict
        description: Any cgroup.conf keys, over the defaults; null drops a default.
      slurm_partitions:
        type: dict
        description: >-
          Partitions by name, each with any partition keys. Default: one partition, main, of all nodes.
      slurm_configless:
        type: bool
        default: true
        description: Let nodes fetch the files from the controller. When false, each gets a copy.
