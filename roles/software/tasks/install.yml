---
- name: Choose, download and build the software on the controller (may take minutes)
  _slurm_software:
    plan: "{{ _software_manages.tree }}"
  register: _software_controller
  delegate_to: "{{ _slurm_hosts.plan.controller }}"
  run_once: true
  check_mode: "{{ ansible_check_mode or not _slurm_hosts.plan.may_change_controller }}"

- name: Refuse to change a controller that is outside --limit
  ansible.builtin.fail:
    msg: The software has to change on the controller first. Add {{ _slurm_hosts.plan.controller }} to --limit.
  run_once: true
  when: _software_controller is changed and not _slurm_hosts.plan.may_change_controller

- name: See which hosts lack it, because they do not share the controller's tree
  _slurm_software:
    plan: "{{ _software_manages.tree }}"
    locks: "{{ _software_controller.locks }}"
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
  delegate_to: "{{ _slurm_hosts.plan.controller }}"
  run_once: true
  when: not ansible_check_mode

- name: Install the same on those hosts
  when: _software_found is changed and not ansible_check_mode
  block:
    - name: Hand the builds out
      ansible.builtin.copy:
        src: "{{ _slurm_inventory.scratch }}/{{ item.name }}"
        dest: /var/lib/slurmwright/builds/
        mode: "0644"
      loop: "{{ _software_found.lacking_builds }}"

    - name: Install the controller's choice of packages, and its builds
      _slurm_software:
        plan: "{{ _software_manages.tree }}"
        locks: "{{ _software_controller.locks }}"
