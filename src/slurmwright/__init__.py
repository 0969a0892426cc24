"""Slurmwright turns a list of hosts into a Slurm GPU cluster. Its subpackages are private."""
