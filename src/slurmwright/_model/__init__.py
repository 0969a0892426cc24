"""The cluster as data: from inventory values and detected hardware to Slurm files. No Ansible here."""
