---
- name: Fail if DKMS has built no module
  ansible.builtin.fail:
    msg: |-
      The driver is installed, but DKMS has built its module for no kernel. Try `dkms autoinstall` there.
      {{ _nvidia_driver_state.build_log }}
  when: _nvidia_driver.install is not none and _nvidia_driver_state.built_for | length == 0 and not ansible_check_mode

- name: Fail if the driver has brought no nvidia-smi
  ansible.builtin.fail:
    msg: |-
      The driver is installed, but none of its packages holds nvidia-smi.
        Fix: Install the one that does, such as nvidia-utils, in the driver's version.
  when: _nvidia_driver.install is not none and not _nvidia_driver_state.has_smi and not ansible_check_mode

- name: Keep nouveau out of the initial RAM disk
  ansible.builtin.command:
    argv: "{{ _slurm_host.system.update_initrd }}"
  changed_when: true
  when: _nvidia_driver_state.initrd_is_stale

- name: Load the driver, with a unit that makes the device files before slurmd starts
  slurmwright_daemon:
    name: "{{ _nvidia_driver_manages.services | first }}"
    files: "{{ _nvidia_driver_unit_files }}"
    read_at_start: "{{ _nvidia_driver_unit_files | map(attribute='path') }}"
    at_boot_only: "{{ _nvidia_driver_state.reboot_reason is not none }}"

- name: Say that a reboot is due
  ansible.builtin.debug:
    msg: "A reboot is due: {{ _nvidia_driver_state.reboot_reason }}. Slurmwright does not reboot."
  when: _nvidia_driver_state.reboot_reason is not none
