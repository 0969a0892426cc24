---
summary: conda, for environments of your own
pinned: [{version: 26.7.3}]
specs: ["conda {version}.*"]
shown: [conda]
only: [bin/conda, etc/profile.d/*]
key_files: [bin/conda]
search: [programs]
# conda's own function calls helpers that a batch script would not inherit.
functions:
  conda: >-
    case "${1:-}" in activate|deactivate)
    _conda_code=$(PS1="${PS1:-}" {prefix}/bin/conda shell.posix "$@") && eval "$_conda_code" && hash -r;;
    *) {prefix}/bin/conda "$@";; esac
