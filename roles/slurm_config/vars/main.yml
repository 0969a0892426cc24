---
# Login hosts always get a copy: Slurm 22.05 has no daemon that would fetch one for them.
_slurm_config_needs_copy: >-
  {{ not _slurm_cluster.plan.configless or 'slurm_controller' in group_names or not _slurm_host.is_node }}

_slurm_config_manages:
  files: "{{ _slurm_cluster.plan.files + ([_slurm_cluster.plan.record] if 'slurm_controller' in group_names else []) }}"
