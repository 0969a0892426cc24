---
- name: Summary
  ansible.builtin.debug:
    msg: "{{ (_upgrade.lines + _upgrade.left + (tested.lines if results else [])) | join(newline) }}"
  vars:
    newline: "\n"
    results: "{{ _upgrade.admit.nodes | map('extract', hostvars, '_admit_result') | list }}"
    tested: "{{ results | _report_nodes(_upgrade.admit.nodes, {}) }}"
  run_once: true
