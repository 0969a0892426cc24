---
# The caller sets _site_roles_hook. Only single tasks have the tag always, since the site's tasks would inherit it.
- name: Skip hosts that have no site role here
  ansible.builtin.meta: end_role
  when: _site_roles_steps | length == 0
  tags: always

- name: Run the site's roles
  block:
    - name: Look for roles where the site keeps its own
      ansible.builtin.meta: end_role
      when: not lookup('_role_search', 'site')
      tags: always

    # Hosts with the same step take it together. A step names the roles before it, which keeps each host's order.
    - name: Run each of the site's roles
      ansible.builtin.include_tasks: one_role.yml
      loop: "{{ _site_roles_steps }}"
      loop_control:
        loop_var: _site_roles_step
        label: "{{ _site_roles_step.role }}"
      tags: always

    - name: Record that the site's roles have finished
      ansible.builtin.set_fact:
        _site_roles_unfinished: "{{ _site_roles_unfinished | combine({_site_roles_hook: none}) }}"
      tags: always
  always:
    - name: Look for Slurmwright's roles again
      ansible.builtin.meta: end_role
      when: not lookup('_role_search', 'ours')
      tags: always
