---
argument_specs:
  main:
    short_description: >-
      Updates /etc/hosts and the firewall on the nodes that add_node.yml or remove_node.yml did not name.
    author: Slurmwright
    options: {}
