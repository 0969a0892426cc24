---
# As nobody, because the credential passes through Ansible's output.
- name: Create a munge credential on the controller
  ansible.builtin.command: setpriv --reuid=nobody --regid=65534 --clear-groups munge --no-input --ttl=-1
  register: _munge_credential
  delegate_to: "{{ _slurm_inventory.plan.controller }}"
  run_once: true
  changed_when: false
  when: not ansible_check_mode

- name: Decode the credential on each host
  ansible.builtin.command:
    cmd: unmunge --no-output
    stdin: "{{ _munge_credential.stdout }}"
  changed_when: false
  when: not ansible_check_mode
