---
# Nodes are added with roles of the site's own, and a role fails, while one job runs on the first node and one waits.
ansible:
  env:
    LAB_OPTIONS: --compute 1
