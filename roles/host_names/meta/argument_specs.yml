---
argument_specs:
  main:
    short_description: Lets every member resolve every other, and sets hostnames where allowed.
    options:
      slurm_manage_hosts_file:
        type: bool
        default: true
        description: List the members in /etc/hosts. When false, the site's DNS must resolve them.
      slurm_set_hostname:
        type: bool
        default: false
        description: Rename a host whose hostname is not its inventory name. Per host.
