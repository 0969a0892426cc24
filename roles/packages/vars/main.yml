---
# Slurm 22.05 opens libpmix.so, which only the -dev package has.
_packages_pmix:
  debian12: libpmix-dev
  debian13: libpmix2t64

_packages_slurm: >-
  {{ ['slurm-client', 'slurm-wlm-basic-plugins']
     + (['slurmctld'] if 'slurm_controller' in group_names else [])
     + (['slurmd'] if 'slurm_compute' in group_names else []) + _slurm_host.packages.held }}

# On cgroup v2, slurmd asks systemd for its scope over dbus.
_packages_around_slurm: [munge, dbus, logrotate, "{{ _packages_pmix[_slurm_host.system] }}"]

_packages_manages:
  packages: >-
    {{ (_packages_slurm + _packages_around_slurm + ([_slurm_host.time.daemon] if _slurm_host.time else [])
        + _slurm_hosts.plan.software_packages + _slurm_host.packages.others) | unique }}
  held: "{{ _packages_slurm }}"
