"""The practice cluster: Docker containers that look like bare machines."""
