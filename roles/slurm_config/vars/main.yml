---
_slurm_config_manages:
  files: >-
    {{ ([] if _slurm_host.shares_files else _slurm_cluster.plan.files)
       + ([_slurm_cluster.plan.record] if 'slurm_controller' in group_names else []) }}
