"""Decisions that need a first look at the hosts, made before any change. No Ansible here."""
