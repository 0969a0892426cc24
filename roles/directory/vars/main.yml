---
_directory_manages:
  server: "{{ _slurm_host.ldap }}"
  named: "{{ _slurm_hosts.plan.directory_groups }}"
  enrolment: "{{ _slurm_hosts.plan.enrolment_digest }}"
  services: [sssd]
  other_paths:
    - /etc/passwd
    - /etc/nsswitch.conf
    - /etc/sssd/sssd.conf
    - /etc/slurmwright/directory-ca.pem
    - /etc/ssh/sshd_config.d/slurmwright-directory.conf
