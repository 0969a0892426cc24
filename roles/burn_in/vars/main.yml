---
_burn_in: "{{ _slurm_hosts.plan.burn_in }}"
