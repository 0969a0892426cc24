---
_reports_commands:
  /usr/local/bin/cluster-status: reports.status
  /usr/local/bin/cluster-usage: reports.usage
  /usr/local/bin/job-report: reports.job_report

_reports_manages:
  files: >-
    {{ _reports_commands | _programs('slurmwright-reports', gives_way=true)
       + [{'path': '/var/lib/slurmwright/reports.json', 'content': _slurm_host.reports | to_nice_json}] }}
