---
argument_specs:
  main:
    short_description: Inspects each host, and refuses a run that would not work before anything is changed.
    author: Slurmwright
    options:
      slurm_skip_unchanged:
        type: bool
        default: true
        description: Let a host skip the roles whose code, inputs and results have not changed. Per host.
      slurm_network:
        type: str
        description: >-
          The IPv4 network, as a CIDR, that picks each host's address. Default: the address on the default
          route.
      slurm_allow_removals:
        type: bool
        default: false
        description: Let a run lift many limits, or lock many people out, at once. Only with -e.
      slurm_allow_older_commit:
        type: bool
        default: false
        description: Allow a run from a git clone that lacks the commit which the last run applied. Only with -e.
