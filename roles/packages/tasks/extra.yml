---
- name: Check which of slurm_packages are missing
  slurmwright_package_info:
    packages: "{{ _slurm_host.extra_packages }}"
    held: []
  register: _packages_extra

- name: Read the package lists
  ansible.builtin.include_tasks: lists.yml
  when: _packages_extra.missing | length > 0 and not ansible_check_mode

- name: Install slurm_packages
  when: _packages_extra.missing | length > 0 and not ansible_check_mode
  block:
    - name: Install slurm_packages with apt, unless that would remove a package
      ansible.builtin.apt:
        name: "{{ _packages_extra.missing }}"
        lock_timeout: 1200
        install_recommends: false
        fail_on_autoremove: true
      when: _packages_family == "debian"

    - name: Install slurm_packages with dnf
      ansible.builtin.dnf:
        name: "{{ _packages_extra.missing }}"
        install_weak_deps: false
        enablerepo: "{{ _slurm_host.system.builder_repositories }}"
        lock_timeout: 1200
      when: _packages_family == "el"
  rescue:
    - name: Say what to do about a package that cannot be installed
      ansible.builtin.fail:
        msg: |-
          slurm_packages ({{ inventory_hostname }}): {{ _packages_extra.missing | join(', ') }} cannot be installed:
            {{ ansible_failed_result.msg | trim | indent(2) }}
            Fix: Check each name. A virtual package needs one of its providers, and none may replace an installed one.

- name: Say which of slurm_packages would be installed
  ansible.builtin.debug:
    msg: "Would install: {{ _packages_extra.missing | join(', ') }}."
  changed_when: true
  when: _packages_extra.missing | length > 0 and ansible_check_mode
