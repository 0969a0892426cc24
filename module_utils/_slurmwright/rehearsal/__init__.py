"""Shows what a change would do to the jobs, with a real slurmctld on a private copy of the saved state."""
