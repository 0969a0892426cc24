---
_job_folders: "{{ _slurm_hosts.plan.job_folders }}"

_job_folders_scripts:
  Prolog:
    path: "{{ _job_folders.scripts.get('Prolog') }}"
    content: "{{ lookup('_template', 'prolog.j2') }}"
  Epilog:
    path: "{{ _job_folders.scripts.get('Epilog') }}"
    content: "{{ lookup('_template', 'epilog.j2') }}"
  TaskProlog:
    path: "{{ _job_folders.scripts.get('TaskProlog') }}"
    content: "{{ lookup('_template', 'task-prolog.j2') }}"

_job_folders_others:
  - path: /etc/profile.d/slurmwright-tmpdir.sh
    content: "{{ _job_folders.for_jobs and lookup('_template', 'profile.sh.j2') }}"
  - path: /etc/tmpfiles.d/slurmwright-jobs.conf
    content: "{{ (_job_folders.for_jobs or _job_folders.for_enroot) and lookup('_template', 'tmpfiles.conf.j2') }}"

_job_folders_manages:
  # Made now, since the scratch disk may be open to all, and a user could take the name first.
  create_if_missing: >-
    {{ ([{'path': _job_folders.for_jobs}, {'path': _job_folders.for_enroot}] | selectattr('path')
        | map('combine', {'type': 'folder', 'owner': 'root'})) }}
  files: "{{ _job_folders.scripts | map('extract', _job_folders_scripts) + _job_folders_others }}"
