"""The health check, which slurmd runs on each node."""
