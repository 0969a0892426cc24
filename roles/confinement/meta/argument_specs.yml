---
argument_specs:
  main:
    short_description: Sets the SELinux and AppArmor rules that the enabled features need.
    description: It turns neither SELinux nor AppArmor off.
    author: Slurmwright
    options: {}
