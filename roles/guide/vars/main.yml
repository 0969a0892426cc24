---
_guide_files: "{{ _slurm_cluster.plan.guide.files if _slurm_host.caps else [] }}"
_guide_command:
  path: /usr/local/bin/cluster-guide
  content: "{{ _slurm_host.caps and lookup('ansible.builtin.file', 'cluster-guide', rstrip=false) }}"

_guide_manages:
  files: "{{ _guide_files + [_guide_command] }}"
  other_paths: "{{ _slurm_cluster.plan.guide.all_paths | reject('in', _guide_files | map(attribute='path')) }}"
