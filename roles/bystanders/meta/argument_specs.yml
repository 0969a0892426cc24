---
argument_specs:
  main:
    short_description: Brings /etc/hosts up to date, in one call, on the nodes that a playbook did not name.
    options: {}
