---
# As a hardening role does that brings whole files of its own.
- name: Take out of two files what this role did not write
  ansible.builtin.replace:
    path: "{{ item }}"
    regexp: (?s)# BEGIN Slurmwright.*# END Slurmwright\n
  loop: [/etc/hosts, /etc/pam.d/sshd]

- name: Add a line of the site's own
  ansible.builtin.lineinfile:
    path: /etc/hosts
    line: 192.0.2.9 printer

- name: Stop slurmd
  ansible.builtin.systemd_service:
    name: slurmd
    state: stopped
  when: "'slurm_compute' in group_names"
