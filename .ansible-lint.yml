---
profile: production
exclude_paths: [.venv/, tests/samples/, inventory.yml]
skip_list:
  # The roles form one product and hand each other the plan, so what they share is named _slurm_*.
  - var-naming[no-role-prefix]
