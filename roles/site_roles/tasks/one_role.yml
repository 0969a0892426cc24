---
- name: Record that a site role begins
  ansible.builtin.set_fact:
    _site_roles_unfinished: >-
      {{ _site_roles_unfinished | default({}) | combine({_site_roles_hook: _site_roles_step.role}) }}
  tags: always

- name: Run a site role, and keep the host out if it fails
  block:
    - name: Gather facts for the site's roles
      ansible.builtin.gather_facts:
      when: _site_roles_step.after | length == 0
      tags: always

    - name: Run the site role
      ansible.builtin.include_role:
        name: "{{ _site_roles_step.role }}"
      tags: always

    - name: Run the site role's handlers
      ansible.builtin.meta: flush_handlers
      tags: always
  rescue:
    # At once, since the run may end here. If slurmctld is down, the role hold drains the node once it is up.
    - name: Drain the node on which a site role failed
      slurmwright_drain:
        reasons: "{{ {inventory_hostname: _site_roles_plan.reason ~ _site_roles_step.role} }}"
        takes_over: "{{ _site_roles_plan.takes_over }}"
      register: _site_roles_drain
      delegate_to: "{{ _slurm_hosts.plan.controller }}"
      failed_when: false
      ignore_unreachable: true
      when: inventory_hostname in _site_roles_plan.in_slurm
      tags: always

    - name: Take the host out of this run
      ansible.builtin.fail:
        msg: "{{ lookup('_template', 'failure.j2') | trim }}"
      tags: always
  always:
    # The next run would find those tasks unchanged, and so never notify them.
    - name: Run the handlers that a failed role has notified
      ansible.builtin.meta: flush_handlers
      tags: always
