---
- name: Hand the repository's files to another role
  ansible.builtin.set_fact:
    _packages_apt_files: "{{ _packages_files }}"
