---
# cluster-notebook in headless Chromium, a bare salloc, and `module` in other shells.
ansible:
  env:
    LAB_OPTIONS: --compute 1
provisioner:
  inventory:
    group_vars:
      all:
        slurm_manage_login: true
        slurm_packages: [zsh, tcsh, fish]
        slurm_default_modules: [ripgrep]
        slurm_software: [jupyterlab, python, ripgrep]
