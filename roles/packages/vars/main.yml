---
_packages_family: "{{ _slurm_host.system.family }}"
_packages_repository: "{{ _slurm_host.packages.repository }}"
_packages_url: "{{ _packages_repository and _packages_repository.url }}"
_packages_key: /etc/slurmwright/slurm-repository.asc

_packages_sources:
  debian:
    - path: /etc/apt/sources.list.d/slurmwright-slurm.sources
      content: "{{ _packages_url and lookup('_template', 'slurm.sources.j2') }}"
    - path: /etc/apt/preferences.d/slurmwright-slurm
      content: "{{ _packages_repository and lookup('_template', 'preferences.j2') }}"
    - path: /etc/apt/apt.conf.d/80slurmwright-slurm
      content: >-
        {{ lookup('_template', 'apt.conf.j2', role='downloads', template_vars={'repository': _packages_repository})
           if _packages_url and _packages_url is match('http') else none }}
  el:
    - path: /etc/yum.repos.d/slurmwright-slurm.repo
      content: "{{ _packages_url and lookup('_template', 'slurm.repo.j2') }}"

_packages_trust:
  - path: "{{ _packages_key }}"
    content: "{{ _packages_repository and _packages_repository.key }}"

# The role downloads writes the same, but only once ca-certificates is installed.
_packages_certificates:
  - path: "{{ _slurm_hosts.plan.downloads.ca_bundle }}"
    content: "{{ lookup('_template', 'ca-bundle.pem.j2', role='downloads') }}"
    followed_by: "{{ _slurm_host.system.ca_bundle }}"

# What a host that has Slurm lacks of it.
_packages_slurm_parts: >-
  {{ _packages_state.missing | select('in', _packages_manages.held) if _packages_state.slurm_version else [] }}

_packages_needrestart: >-
  {{ [{'path': '/etc/needrestart/conf.d/slurmwright.conf', 'content': lookup('_template', 'needrestart.conf.j2')}]
     if _packages_family == 'debian' else [] }}

_packages_files: >-
  {{ _packages_sources[_packages_family] + _packages_trust
     + (_packages_certificates if _packages_url and _slurm_hosts.plan.downloads.certificates else []) }}

_packages_manages:
  packages: "{{ _slurm_host.packages.all + _slurm_host.extra_packages }}"
  held: "{{ _slurm_host.packages.held }}"
  files: "{{ _packages_sources[_packages_family] + _packages_trust + _packages_needrestart }}"
