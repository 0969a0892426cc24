"""Restoring a backup. The program that makes one is in roles/backup/files/."""
