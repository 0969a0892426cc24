---
# Brings nodes of the inventory into the cluster: -e nodes=HOSTLIST
#
# It is site.yml with a narrow scope. The other nodes are left alone as far as this Slurm allows.

- name: Set up the new nodes and add them to Slurm
  ansible.builtin.import_playbook: ../site.yml
  vars:
    _slurm_playbook: add_node
