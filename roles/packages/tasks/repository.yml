---
- name: Add or remove the site's Slurm repository
  slurmwright_files:
    files: "{{ _packages_files }}"
