---
_identity_manages: "{{ _slurm_hosts.plan.accounts }}"
