---
_ssh_to_jobs_manages:
  side: "{{ _slurm_host.ssh_side }}"
  admins: "{{ _slurm_host.admins }}"
  sshd: "{{ _slurm_host.sshd_digest }}"
  trusted: "{{ _slurm_hosts.plan.trusted_by.get(_slurm_host.ssh_side, {}) }}"
  other_paths:
    - /etc/pam.d/sshd
    - /etc/pam.d/common-account
    - /etc/pam.d/common-session
    - /etc/pam.d/password-auth
    - /etc/pam.d/slurmwright-session
    - /etc/ssh/sshd_config
    - /etc/ssh/sshd_config.d/slurmwright.conf
    - /etc/ssh/ssh_config.d/slurmwright.conf
    - /etc/ssh/ssh_known_hosts2
    - /etc/ssh/shosts.equiv
