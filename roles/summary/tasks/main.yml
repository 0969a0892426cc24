---
- name: Summary
  ansible.builtin.debug:
    msg: "{{ lookup('ansible.builtin.template', 'summary.j2') | trim }}"
  run_once: true
