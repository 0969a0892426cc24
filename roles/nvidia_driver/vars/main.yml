---
_nvidia_driver: "{{ _slurm_host.driver }}"
_nvidia_driver_repository: "{{ _nvidia_driver.install.repository }}"
_nvidia_driver_must_install: "{{ _nvidia_driver_before.missing | length > 0 and not ansible_check_mode }}"
_nvidia_driver_key: >-
  {{ '/etc/pki/rpm-gpg' if _slurm_host.system.family == 'el' else '/usr/share/keyrings' }}/slurmwright-nvidia.asc

_nvidia_driver_components:
  debian: [contrib, non-free, non-free-firmware]
  nvidia: [contrib]

_nvidia_driver_apt_files:
  - path: /etc/apt/sources.list.d/slurmwright-nvidia.sources
    content: "{{ _nvidia_driver_repository and lookup('_template', 'nvidia.sources.j2') }}"
  - path: /etc/apt/apt.conf.d/80slurmwright-nvidia
    content: >-
      {{ _nvidia_driver_repository
         and lookup('_template', 'apt.conf.j2', role='downloads',
                    template_vars={'repository': _nvidia_driver_repository}) }}

_nvidia_driver_sources:
  debian: "{{ _nvidia_driver_apt_files }}"
  el:
    - path: /etc/yum.repos.d/slurmwright-nvidia.repo
      content: "{{ _nvidia_driver_repository and lookup('_template', 'nvidia.repo.j2') }}"

_nvidia_driver_choice_files:
  - path: /var/lib/slurmwright/nvidia-driver.json
    content: "{{ _nvidia_driver.install.record }}"
  - path: /etc/modprobe.d/slurmwright-nouveau.conf
    content: "{{ lookup('_template', 'nouveau.conf.j2') }}"

# It holds the exact version, which is known only once the role runs.
_nvidia_driver_pin:
  path: /etc/apt/preferences.d/slurmwright-nvidia
  content: >-
    {{ lookup('_template', 'preferences.j2') if _slurm_host.system.family == 'debian' else none }}

_nvidia_driver_unit_files:
  - path: /etc/systemd/system/slurmwright-nvidia.service
    content: "{{ lookup('_template', 'slurmwright-nvidia.service.j2') }}"
  - path: /etc/systemd/system/nvidia-fabricmanager.service.d/slurmwright.conf
    content: "{{ lookup('_template', 'fabricmanager.conf.j2') if _nvidia_driver.has_switch_bridge else none }}"

_nvidia_driver_manages:
  driver: "{{ _nvidia_driver }}"
  files: >-
    {{ _nvidia_driver_unit_files
       + (_nvidia_driver_sources[_slurm_host.system.family] + _nvidia_driver_choice_files
          if _nvidia_driver.install else []) }}
  packages: "{{ _nvidia_driver.install.companions if _nvidia_driver.install else [] }}"
  other_paths: ["{{ _nvidia_driver_pin.path }}"]
  services: [slurmwright-nvidia]
