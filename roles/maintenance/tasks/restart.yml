---
- name: Reboot
  ansible.builtin.reboot:
    # A system container keeps its machine's boot id, but not the start of its first process.
    boot_time_command: sh -c 'cat /proc/sys/kernel/random/boot_id; cut -d" " -f22 /proc/1/stat'
    reboot_command: systemctl reboot --no-block
    reboot_timeout: 1800
  when: _slurm_hosts.plan.errand.reboot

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
