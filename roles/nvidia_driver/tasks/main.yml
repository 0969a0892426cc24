---
- name: Skip hosts with no NVIDIA GPU, and those that are up to date
  ansible.builtin.meta: end_role
  when: _nvidia_driver is none or _nvidia_driver_manages | _is_settled(role_path, _slurm_host.settled)

- name: Install the driver
  ansible.builtin.import_tasks: install.yml
  when: _nvidia_driver.install is not none

- name: Check which driver is installed now
  slurmwright_nvidia_info:
  register: _nvidia_driver_state

- name: Hold the driver against unattended upgrades
  slurmwright_hold:
    packages: "{{ _nvidia_driver_state.not_held }}"
  when: _nvidia_driver.must_hold and _nvidia_driver_state.not_held | length > 0 and not ansible_check_mode

- name: Say what would be held
  ansible.builtin.debug:
    msg: "Would hold: {{ _nvidia_driver_state.not_held | join(', ') }}."
  changed_when: true
  when: _nvidia_driver.must_hold and _nvidia_driver_state.not_held | length > 0 and ansible_check_mode

- name: Start the driver at boot, and now if that can be done
  ansible.builtin.import_tasks: start.yml

- name: Add this role's receipt
  ansible.builtin.set_fact:
    _slurm_receipts: "{{ _slurm_receipts + [_nvidia_driver_manages | _receipt(role_path, {'packages': family})] }}"
  vars:
    family: "{{ _nvidia_driver_state.held + _nvidia_driver_state.not_held }}"
  # Until the reboot, the role has work left.
  when: not _nvidia_driver_state.reboot_reason
