"""Shared file systems: their mounts, their disks and their quotas."""
