---
_mail_manages:
  files: >-
    {{ 'mail' | _program('slurmwright-mail')
       + [{'path': '/var/lib/slurmwright/mail.json', 'content': _slurm_host.mail | to_nice_json}] }}
