---
- name: Choose what to try on each host
  _slurm_plan:
    stage: examination
  register: _doctor_questions
  run_once: true

- name: Examine each host
  slurmwright_examine_host:
    names: "{{ _doctor_questions.plan[inventory_hostname].names }}"
    ports: "{{ _doctor_questions.plan[inventory_hostname].ports }}"
  register: _slurm_examination
  ignore_unreachable: true
  # A host that fails is a finding.
  failed_when: false
  when: inventory_hostname in _doctor_questions.plan

- name: Choose the nodes for a test job
  _slurm_plan:
    stage: diagnosis
  register: _doctor_so_far
  run_once: true

- name: Run a test job on each of them
  slurmwright_test_jobs:
    nodes: "{{ _doctor_so_far.plan.nodes_to_try }}"
  register: _doctor_jobs
  delegate_to: "{{ _doctor_so_far.plan.controller }}"
  run_once: true
  ignore_unreachable: true
  # A test job that could not be tried is a finding.
  failed_when: false
  when: _doctor_so_far.plan.nodes_to_try | length > 0

- name: Work out the findings
  _slurm_plan:
    stage: diagnosis
  register: _doctor_diagnosis
  run_once: true

- name: Write the findings as JSON
  ansible.builtin.copy:
    content: "{{ _doctor_diagnosis.plan.report | to_nice_json }}\n"
    dest: "{{ _doctor_diagnosis.plan.json_path }}"
    mode: "0644"
  delegate_to: localhost
  run_once: true
  # The report is no change to the cluster.
  changed_when: false
  check_mode: false
  vars:
    ansible_become: false
    ansible_connection: local
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  when: _doctor_diagnosis.plan.json_path is not none

- name: Show the findings
  ansible.builtin.debug:
    msg: "{{ _doctor_diagnosis.plan.text }}"
  failed_when: _doctor_diagnosis.plan.report.findings | length > 0
  run_once: true
