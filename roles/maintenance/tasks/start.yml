---
- name: Check whether the driver still needs a reboot
  slurmwright_nvidia_info:
  register: _maintenance_driver
  when: _slurm_host.has_nvidia_cards and not ansible_check_mode

- name: Stop at a node whose driver cannot work yet
  ansible.builtin.fail:
    msg: |-
      {{ inventory_hostname }} stays drained, since a reboot is due: {{ _maintenance_driver.reboot_reason }}.
        Fix: Run this again with -e slurm_maintain_reboot=true.
  when: _maintenance_driver.reboot_reason | default(none) is not none

- name: Start slurmd
  ansible.builtin.systemd_service:
    name: slurmd
    state: started
  when: not ansible_check_mode
