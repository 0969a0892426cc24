---
_notebook_manages:
  files:
    - path: /usr/local/bin/cluster-notebook
      content: >-
        {{ lookup('ansible.builtin.file', 'cluster_notebook.py', rstrip=false) if _slurm_host.has_notebook else none }}
