---
# Not in slurmd's own drop-in, since a roll-back removes that before it restarts slurmd.
_take_over_slurmd:
  path: /etc/systemd/system/slurmd.service.d/slurmwright-keeps-jobs.conf
  content: "{{ lookup('ansible.builtin.file', 'slurmd.conf', rstrip=false) }}"

_take_over_manages:
  files: "{{ _slurm_host.take_over.location + ([_take_over_slurmd] if _slurm_host.take_over.is_node else []) }}"
  other_paths: [/etc/slurm]
  config_folder: "{{ _slurm_host.take_over.config_folder }}"
