---
- name: Stop here in check mode
  ansible.builtin.meta: end_role
  when: ansible_check_mode

# In the background, so that all nodes are loaded at once however few forks Ansible has.
- name: Start the load, and then the all-reduce
  slurmwright_burn_in:
    node: "{{ inventory_hostname }}"
    ignored_cards: "{{ _burn_in.ignored_cards[inventory_hostname] }}"
    seconds: "{{ _burn_in.seconds }}"
    nccl: "{{ _burn_in.nccl or omit }}"
  async: "{{ _burn_in.seconds + 600 }}"
  poll: 0
  register: _burn_in_started
  changed_when: false

- name: Wait for the results
  ansible.builtin.async_status:
    jid: "{{ _burn_in_started.ansible_job_id }}"
  register: _burn_in_result
  until: _burn_in_result is finished
  retries: 120
  delay: "{{ _burn_in.seconds // 100 + 7 }}"
  # A card that hangs is a verdict on its node, and the others still get theirs.
  failed_when: false

- name: Note this node's results
  ansible.builtin.set_fact:
    _burn_in_measured: >-
      {{ _burn_in_result.measured | default({'load': {'error': _burn_in_result.msg | default('it did not end')}}) }}

- name: Compare each GPU and each node with its peers
  ansible.builtin.set_fact:
    _burn_in_verdict: >-
      {{ dict(ansible_play_batch | zip(ansible_play_batch | map('extract', hostvars, '_burn_in_measured')))
         | _judge_burn_in }}
  run_once: true

- name: Show the results
  ansible.builtin.debug:
    msg: "{{ _burn_in_verdict.lines | join('\n') }}"
  run_once: true

- name: Keep the nodes that have failed drained
  slurmwright_drain:
    reasons: "{{ _burn_in_verdict.reasons }}"
    takes_over: ["{{ _burn_in.reason }}"]
  delegate_to: "{{ _slurm_hosts.plan.controller }}"
  run_once: true
  when: _burn_in_verdict.reasons | length > 0
