---
summary: Apptainer, also as singularity, which runs container images without privilege
pinned: [{version: "1.4"}]
specs: ["apptainer {version}.*"]
shown: [apptainer]
only: [bin/*, share/man/*]
key_files: [bin/apptainer, bin/singularity]
check: {command: [bin/apptainer, --version], expect: apptainer version}
search: [programs]
# Apptainer looks for these helpers on PATH.
borrowed:
  squashfs-tools: [bin/mksquashfs, bin/unsquashfs]
  squashfuse: [bin/squashfuse, bin/squashfuse_ll]
  fuse-overlayfs: [bin/fuse-overlayfs]
  gocryptfs: [bin/gocryptfs]
