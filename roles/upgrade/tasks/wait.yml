---
- name: Wait for the swap to end
  slurmwright_swap:
    step: wait
  register: _upgrade_waited
  until: _upgrade_waited.is_over | default(true)
  # Each try waits for 30 s, and a conversion may take hours.
  retries: 2880
  delay: 0
  when: not _upgrade_begun.is_over | default(true)

- name: Say what became of the swap
  ansible.builtin.debug:
    msg: "{{ (_upgrade_waited.lines | default(_upgrade_begun.lines)) | join('\n') }}"
  when: _upgrade_begun.lines | default([]) | length > 0
