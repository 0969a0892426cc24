---
_lmod_profile: /etc/profile.d/slurmwright-modules.sh
_lmod_for_zsh: /etc/slurmwright/modules.zsh

_lmod_manages:
  files:
    - path: "{{ _lmod_profile }}"
      content: "{{ lookup('_template', 'profile.sh.j2') }}"
    - path: /usr/local/bin/module
      content: "{{ lookup('_template', 'module.j2') }}"
    - path: "{{ _slurm_host.system.csh_folder }}/slurmwright-modules.csh"
      content: "{{ lookup('_template', 'profile.csh.j2') }}"
    - path: /etc/fish/conf.d/slurmwright-modules.fish
      content: "{{ lookup('_template', 'profile.fish.j2') }}"
    - path: "{{ _lmod_for_zsh }}"
      content: "{{ lookup('_template', 'profile.zsh.j2') }}"
  other_paths: [/etc/environment, "{{ _slurm_host.system.zshenv }}"]
