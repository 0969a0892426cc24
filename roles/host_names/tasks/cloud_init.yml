---
- name: Comment out the template's lines that put the host's own name on loopback
  ansible.builtin.replace:
    path: "{{ _slurm_host.hosts_template }}"
    regexp: '^(127\.[0-9.]+|::1)[ \t]+\W+(fqdn|hostname)\b.*'
    replace: '# Slurmwright: was \g<0>'
    backup: true

- name: List the members in the template
  ansible.builtin.blockinfile:
    path: "{{ _slurm_host.hosts_template }}"
    marker: "# {mark} Slurmwright"
    block: "{{ _host_names_manages.block }}"
