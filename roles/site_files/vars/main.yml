---
_site_files_manages:
  files: "{{ _slurm_cluster.plan.site_files | rejectattr('path', 'in', _slurm_host.files_of_others) }}"
  other_paths: "{{ _slurm_cluster.plan.private_files.paths | reject('in', _slurm_host.files_of_others) }}"
  digest: "{{ _slurm_cluster.plan.private_files.digest }}"
  needed: "{{ _slurm_host.private_files | reject('in', _slurm_host.files_of_others) }}"
