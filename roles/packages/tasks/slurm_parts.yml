---
# A newer part would not fit the rest of Slurm. The apt module cannot choose an older version against our pins.
- name: Install them in the version that the host has
  ansible.builtin.command:
    argv: "{{ apt_get.split() + _packages_slurm_parts | map('regex_replace', '$', version) }}"
  vars:
    version: ={{ _packages_state.slurm_version }}
    apt_get: >-
      apt-get install --yes --no-install-recommends --no-remove --allow-change-held-packages
      -o Dpkg::Options::=--force-confold -o DPkg::Lock::Timeout=1200
  # Daemons wait until they have their configuration.
  environment: {DEBIAN_FRONTEND: noninteractive, SYSTEMD_OFFLINE: "1"}
  register: _packages_parts
  changed_when: _packages_parts.rc == 0
  # The next task fails instead, with the fix.
  failed_when: false

- name: Stop if that version cannot be had
  ansible.builtin.fail:
    msg: |-
      {{ _packages_slurm_parts | join(', ') }} cannot be installed for Slurm {{ _packages_state.slurm_version }}:
        {{ _packages_parts.stderr | trim | indent(2) }}
        Fix: If apt no longer offers that version, take the new setting out, run playbooks/upgrade.yml, and put it back.
  when: _packages_parts.rc != 0
