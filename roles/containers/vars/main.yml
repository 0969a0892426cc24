---
_containers: "{{ _slurm_host.containers }}"
_containers_plugstack: /etc/slurm/plugstack.conf.d/pyxis.conf
_containers_key: /usr/share/keyrings/slurmwright-nvidia-container.asc
_containers_hooks: [50-slurm-pmi.sh, 50-slurm-pytorch.sh]

_containers_apt_files:
  - path: /etc/apt/sources.list.d/slurmwright-nvidia-container.sources
    content: "{{ lookup('_template', 'nvidia.sources.j2') }}"
  - path: /etc/apt/apt.conf.d/80slurmwright-nvidia-container
    content: >-
      {{ lookup('_template', 'apt.conf.j2', role='downloads', template_vars={'repository': _containers.nvidia}) }}

_containers_files:
  - path: /etc/enroot/enroot.conf.d/slurmwright.conf
    content: "{{ lookup('_template', 'enroot.conf.j2') }}"
  # Named to come before a site's own mounts, which then win.
  - path: /etc/enroot/mounts.d/15-slurmwright.fstab
    content: "{{ lookup('_template', 'mounts.fstab.j2') }}"
  - path: /etc/sysctl.d/60-slurmwright-containers.conf
    content: "{{ lookup('ansible.builtin.file', 'sysctl.conf', rstrip=false) }}"

_containers_manages:
  settings: "{{ _containers }}"
  files: "{{ _containers_files + (_containers_apt_files if _containers.nvidia else []) if _containers else [] }}"
  other_paths: >-
    {{ [_containers_plugstack, '/etc/slurm/plugstack.conf']
       + _containers_hooks | map('regex_replace', '^', '/etc/enroot/hooks.d/') }}
  packages: [slurm-client, libnvidia-container-tools]
