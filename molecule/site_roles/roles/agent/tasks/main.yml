---
- name: Configure the agent
  ansible.builtin.copy:
    content: "{{ ansible_facts.hostname }} reports to {{ agent_server }}\n"
    dest: /etc/agent.conf
    mode: "0644"
  notify: Start the agent

- name: Fail where the test has planted a fault
  ansible.builtin.command: test ! -e /etc/agent-fault
  changed_when: false
  tags: agent
