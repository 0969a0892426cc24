---
_upgrade: "{{ _slurm_cluster.plan.upgrade }}"
_upgrade_slurmd: "{{ _slurm_cluster.plan.slurmd[inventory_hostname] }}"
# How slurmd is started depends on its release.
_upgrade_slurmd_files:
  - path: /etc/systemd/system/slurmd.service.d/slurmwright.conf
    content: "{{ lookup('_template', 'drop-in.conf.j2', role='slurmd', template_vars={'_slurmd': _upgrade_slurmd}) }}"
