---
# It has the name of one of Slurmwright's roles.
- name: Note whether Slurm was installed when this role first ran
  ansible.builtin.shell: (command -v slurmd || echo no slurmd) >/etc/at-first
  args:
    creates: /etc/at-first
