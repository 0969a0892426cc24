---
- name: Skip hosts that need nothing, and those that are up to date
  ansible.builtin.meta: end_role
  when: _confinement is none or _confinement_manages | _is_settled(role_path, _slurm_host.settled)

- name: Read the SELinux booleans
  ansible.builtin.command:
    argv: "{{ ['getsebool'] + _confinement.booleans }}"
  register: _confinement_switches
  changed_when: false
  check_mode: false
  when: _confinement.booleans | length > 0

# ansible.posix has a module for this, which would be our only use of a collection.
- name: Turn on the SELinux booleans that are off
  ansible.builtin.command:
    argv: "{{ ['setsebool', '-P'] + _confinement.booleans | map('regex_replace', '$', '=on') }}"
  changed_when: true
  when: "'--> off' in _confinement_switches.stdout | default('')"

- name: Write SELinux's module and AppArmor's profile
  slurmwright_files:
    files: "{{ _confinement_manages.files }}"
  register: _confinement_files

# Also when the file was there: an earlier run may have been cut short.
- name: Load the SELinux module
  ansible.builtin.command:
    argv: [semodule, --install, "{{ _confinement_policy.path }}"]
  changed_when: _confinement_policy.path in _confinement_files.written
  when: _confinement.lets_sshd_adopt

- name: Load the AppArmor profile
  ansible.builtin.command:
    argv: [apparmor_parser, --replace, "{{ _confinement_profile.path }}"]
  changed_when: _confinement_profile.path in _confinement_files.written
  when: _confinement.apptainer_root is not none

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_confinement_manages | _receipt(role_path)] }}"
