---
- name: Install what is missing
  when: _packages_state.missing | length > 0
  block:
    - name: Add EPEL
      ansible.builtin.dnf:
        name: epel-release
        lock_timeout: 1200

    - name: Install the packages
      ansible.builtin.dnf:
        name: >-
          {{ _packages_state.missing | reject('in', _packages_manages.held) | list
             + _packages_state.missing | select('in', _packages_manages.held) | map('regex_replace', '$', version) }}
        install_weak_deps: false
        # EPEL counts on this repository. It is on for this one call.
        enablerepo: "{{ _slurm_host.system.builder_repositories }}"
        lock_timeout: 1200
      vars:
        version: "{{ '-' ~ _packages_repository.release ~ '*' if _packages_repository else '' }}"

- name: Look for the sample files that the packages bring
  slurmwright_package_info:
    packages: []
    held: []
  register: _packages_installed

- name: Move the sample files away, since Slurm would read them ahead of ours
  slurmwright_files:
    put_away: "{{ _packages_installed.samples }}"
