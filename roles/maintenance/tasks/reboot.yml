---
- name: Reboot
  ansible.builtin.reboot:
    # A system container keeps its machine's boot id, but not the start of its first process.
    boot_time_command: sh -c 'cat /proc/sys/kernel/random/boot_id; cut -d" " -f22 /proc/1/stat'
    reboot_command: systemctl reboot --no-block
    reboot_timeout: 1800
  when: _slurm_hosts.plan.errand.reboot
