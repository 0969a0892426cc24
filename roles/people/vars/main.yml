---
_people_manages:
  enrolment: "{{ _slurm_hosts.plan.enrolment_digest }}"
  part: "{{ _slurm_host.people }}"
  admins: "{{ _slurm_host.admins }}"
  sshd: "{{ _slurm_host.sshd_digest }}"
  other_paths:
    - /etc/passwd
    - /etc/shadow
    - /etc/group
    - /etc/pam.d/sshd
    - /etc/sudoers
    - /etc/sudoers.d/zz-slurmwright
    - /etc/slurmwright/login-groups
    - /var/lib/slurmwright/people.json
