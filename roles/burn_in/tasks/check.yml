---
- name: Look for the cards and for NCCL
  slurmwright_burn_in:
    node: "{{ inventory_hostname }}"
    ignored_cards: "{{ _burn_in.ignored_cards[inventory_hostname] }}"
    seconds: "{{ _burn_in.seconds }}"
    nccl: "{{ _burn_in.nccl or omit }}"
  check_mode: true
