---
argument_specs:
  main:
    short_description: Makes the accounts and groups of class rosters, gives admins sudo, and shuts leavers out.
    author: Slurmwright
    options:
      slurm_rosters:
        type: dict
        description: Rosters by name, each with a CSV file, and optionally expires and gid. Each is a Unix group too.
      slurm_roster_ids:
        type: str
        default: 70000-99999
        description: The range from which a roster's people and its group get their ids, unless you give them.
