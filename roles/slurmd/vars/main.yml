---
_slurmd: "{{ _slurm_cluster.plan.slurmd[inventory_hostname] }}"
_slurmd_drop_in: /etc/systemd/system/slurmd.service.d/slurmwright.conf
_slurmd_log: {daemon: slurmd, owner: root, log_file: "{{ _slurmd.log_file }}"}

# A change of MIG slices leaves slurmd stopped.
_slurmd_has_work: >-
  {{ _slurmd.stale_files | length > 0 or inventory_hostname in _slurm_cluster.plan.new_nodes
     or inventory_hostname in _slurm_hosts.plan.mig_drains.reasons }}

_slurmd_manages:
  files:
    - path: "{{ _slurmd_drop_in }}"
      content: "{{ lookup('_template', 'drop-in.conf.j2') }}"
    - path: /etc/logrotate.d/slurmd
      content: "{{ lookup('_template', 'logrotate.j2', role='slurm_config', template_vars=_slurmd_log) }}"
  create_if_missing: "{{ _slurmd.create_if_missing }}"
  services: [slurmd]
  local_files_digest: "{{ _slurmd.local_files_digest }}"
  other_paths: "{{ _slurm_cluster.plan.files | map(attribute='path') }}"
