---
_site_roles_plan: "{{ _slurm_hosts.plan.site_roles }}"
_site_roles_steps: "{{ _site_roles_plan.steps[_site_roles_hook].get(inventory_hostname, []) }}"
