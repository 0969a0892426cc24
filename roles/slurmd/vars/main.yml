---
_slurmd: "{{ _slurm_cluster.plan.slurmd[inventory_hostname] }}"
_slurmd_drop_in: /etc/systemd/system/slurmd.service.d/slurmwright.conf

# The node's copy of the files was behind, and the controller has nothing new to tell every node.
_slurmd_must_reload: >-
  {{ _slurm_config_files.written | default([]) | select('match', '/etc/slurm/') | length > 0
     and not _slurm_cluster.plan.slurmctld.must_reconfigure }}
_slurmd_has_work: "{{ _slurmd_must_reload or _slurmd.stale_files | length > 0 }}"

_slurmd_manages:
  files:
    - path: "{{ _slurmd_drop_in }}"
      content: "{{ lookup('ansible.builtin.template', 'drop-in.conf.j2') }}"
    - path: /etc/logrotate.d/slurmd
      content: "{{ lookup('ansible.builtin.template', 'logrotate.j2') }}"
  create_if_missing: "{{ _slurmd.create_if_missing }}"
  services: [slurmd]
