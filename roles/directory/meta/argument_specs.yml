---
argument_specs:
  main:
    short_description: Connects the hosts to an LDAP server through sssd, with SSH keys from the directory.
    author: Slurmwright
    options:
      slurm_directory:
        type: dict
        description: >-
          The groups whose members are the cluster's people. For plain LDAP also uri and base, and optionally
          bind_dn, bind_password, ca_file and sssd.
