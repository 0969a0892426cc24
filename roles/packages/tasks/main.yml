---
- name: Skip hosts that are up to date
  ansible.builtin.meta: end_role
  when: _packages_manages | _is_settled(role_path, _slurm_host.settled)

- name: Check which packages are missing
  slurmwright_package_info:
    packages: "{{ _slurm_host.packages.all }}"
    held: "{{ _packages_manages.held }}"
  register: _packages_state

- name: Add or remove the site's Slurm repository
  ansible.builtin.import_tasks: repository.yml
  when: _packages_repository is not none or _packages_state.has_our_source

- name: Keep needrestart from restarting the cluster's daemons
  slurmwright_files:
    files: "{{ _packages_needrestart }}"
  when: _packages_needrestart | length > 0

- name: Read the package lists
  ansible.builtin.include_tasks: lists.yml
  when: _packages_state.missing | length > 0 and not ansible_check_mode

- name: Install packages with dnf
  ansible.builtin.include_tasks: dnf.yml
  when: _packages_family == "el" and not ansible_check_mode

- name: Install packages
  ansible.builtin.apt:
    name: "{{ _packages_state.missing | reject('in', _packages_slurm_parts) }}"
    lock_timeout: 1200
    install_recommends: false
    allow_change_held_packages: true
    # Daemons wait until they have their configuration.
    policy_rc_d: 101
  when: _packages_family == "debian" and _packages_state.missing | length > 0 and not ansible_check_mode

- name: Add parts to the installed Slurm
  ansible.builtin.include_tasks: slurm_parts.yml
  when: _packages_family == "debian" and _packages_slurm_parts | length > 0 and not ansible_check_mode

- name: Hold Slurm against unattended upgrades
  slurmwright_hold:
    packages: "{{ _packages_manages.held }}"
  when: (_packages_state.not_held + _packages_state.missing) | length > 0 and not ansible_check_mode

# A bare host has no package lists for apt's own check mode to consult.
- name: Say what would be installed and held
  ansible.builtin.debug:
    msg: >-
      Would install: {{ _packages_state.missing | join(', ') or 'nothing' }}.
      Would hold: {{ _packages_state.not_held | join(', ') or 'nothing' }}.
  changed_when: true
  when: (_packages_state.not_held + _packages_state.missing) | length > 0 and ansible_check_mode

- name: Install the site's extra packages
  ansible.builtin.include_tasks: extra.yml
  when: _slurm_host.extra_packages | length > 0

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_packages_manages | _receipt(role_path)] }}"
