"""A change of Slurm's files, from its opening until it is verified or rolled back."""
