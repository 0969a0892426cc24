---
_site_files_manages:
  files: "{{ _slurm_cluster.plan.site_files }}"
  other_paths: "{{ _slurm_cluster.plan.private_files.paths }}"
  digest: "{{ _slurm_cluster.plan.private_files.digest }}"
  needed: "{{ _slurm_host.private_files }}"
