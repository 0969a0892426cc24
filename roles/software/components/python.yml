---
summary: Python, with pip and virtualenv
pinned: [{version: "3.12"}]
specs: ["python {version}.*", pip, virtualenv]
shown: [python, pip, virtualenv]
only: [bin/*, share/man/*]
# With conda's linker in the way, pip could not build against Debian's libraries.
left_out: [ld_impl*]
key_files: [bin/python, bin/pip, bin/virtualenv]
search: [programs]
