"""Unix users and groups, their homes and their SSH keys."""
