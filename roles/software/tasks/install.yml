---
- name: Choose, download and build the software, once (may take minutes)
  slurmwright_software:
    plan: "{{ _software_manages.tree }}"
  register: _software_first
  delegate_to: "{{ _software_installer.host }}"
  run_once: true
  check_mode: "{{ ansible_check_mode or not _software_installer.may_change }}"

- name: Refuse to change a host that is outside --limit
  ansible.builtin.fail:
    msg: >-
      The software has to change first on the host that installs it.
      Add {{ _software_installer.host }} to --limit.
  run_once: true
  when: _software_first is changed and not _software_installer.may_change

- name: Check which hosts lack the software, because they do not share its folder
  slurmwright_software:
    plan: "{{ _software_manages.tree }}"
    locks: "{{ _software_first.locks }}"
  register: _software_found
  check_mode: true

- name: Fetch the builds that they lack
  ansible.builtin.fetch:
    src: "{{ item.from }}"
    dest: "{{ _slurm_inventory.scratch }}/{{ item.name }}"
    flat: true
  loop: >-
    {{ ansible_play_hosts | map('extract', hostvars, ['_software_found', 'lacking_builds'])
       | select('defined') | flatten | unique }}
  delegate_to: "{{ _software_installer.host }}"
  run_once: true
  when: not ansible_check_mode and not _software_installer.is_for_all

# On a declared file system, a host that sees a difference only has an old answer in its cache.
- name: Install the same on those hosts
  when: _software_found is changed and not ansible_check_mode and not _software_installer.is_for_all
  block:
    - name: Copy the builds to those hosts
      ansible.builtin.copy:
        src: "{{ _slurm_inventory.scratch }}/{{ item.name }}"
        dest: /var/lib/slurmwright/builds/
        mode: "0644"
      loop: "{{ _software_found.lacking_builds }}"

    - name: Install the same choice of packages, and the builds
      slurmwright_software:
        plan: "{{ _software_manages.tree }}"
        locks: "{{ _software_first.locks }}"
