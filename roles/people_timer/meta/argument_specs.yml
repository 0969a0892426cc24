---
argument_specs:
  main:
    short_description: Runs a timer that follows the directory, and ends rosters and temporary limits on their dates.
    description: Its settings are in `slurm_directory`, `slurm_rosters` and `slurm_accounts`.
    author: Slurmwright
    options: {}
