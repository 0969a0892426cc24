"""The cluster's munge key, and its rotation."""
