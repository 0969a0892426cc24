---
_rehearsal: "{{ _slurm_cluster.plan.change }}"
_rehearsal_risk: "Jobs at risk: {{ _rehearsal.at_risk or _slurm_rehearsal.at_risk }}."

# Under --tags accounting, Slurm's files stay as they are.
_rehearsal_lines: >-
  {{ _rehearsal.lines + ([_rehearsal_risk] if _rehearsal.is_guarded else []) if _slurm_rehearsal is defined else [] }}
