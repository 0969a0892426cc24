---
argument_specs:
  main:
    short_description: Lists the cluster's hosts in /etc/hosts, and sets hostnames if you allow it.
    author: Slurmwright
    options:
      slurm_manage_hosts_file:
        type: bool
        default: true
        description: >-
          List the cluster's hosts in /etc/hosts. If it is false, that file is left as it is, your DNS must resolve
          them, and slurm.conf holds addresses only if slurm_network is set.
      slurm_set_hostname:
        type: bool
        default: false
        description: Rename a host whose hostname is not its inventory name. Per host.
