---
- name: Start the agent
  ansible.builtin.copy:
    src: /etc/agent.conf
    dest: /run/agent
    remote_src: true
    mode: "0644"
