---
_upgrade: "{{ _slurm_cluster.plan.upgrade }}"
_upgrade_slurmd: "{{ _slurm_cluster.plan.slurmd[inventory_hostname] }}"
# How slurmd is started depends on its release.
_upgrade_slurmd_files:
  - path: /etc/systemd/system/slurmd.service.d/slurmwright.conf
    content: "{{ lookup('_template', 'drop-in.conf.j2', role='slurmd', template_vars={'_slurmd': _upgrade_slurmd}) }}"

# After a take-over, our drop-ins name the program of each daemon.
_upgrade_slurmctld_files:
  - path: /etc/systemd/system/slurmctld.service.d/slurmwright.conf
    content: >-
      {{ lookup('_template', 'drop-in.conf.j2', role='slurmctld',
                template_vars={'_slurmctld': _slurm_cluster.plan.slurmctld}) }}
_upgrade_slurmdbd_files:
  - path: /etc/systemd/system/slurmdbd.service.d/slurmwright.conf
    content: >-
      {{ lookup('_template', 'drop-in.conf.j2', role='database',
                template_vars={'_database': _slurm_hosts.plan.database}) }}

_upgrade_files: >-
  {{ (_upgrade_slurmd_files if inventory_hostname in _slurm_cluster.plan.slurmd else [])
     + (_upgrade_slurmctld_files if _slurm_host.rank != 'other' else [])
     + (_upgrade_slurmdbd_files if _slurm_host.rank == 'primary' and _slurm_hosts.plan.database else [])
     + ([_slurm_host.upgrade.location] if _slurm_host.upgrade.location else []) }}
