---
summary: The oneAPI library for deep neural networks on CPUs
pinned: [{version: 3.13.4}]
specs: ["onednn {version}.* omp_*"]
shown: [onednn]
left_out: ["*"]
needs_new_libstdcxx: true
key_files: [include/dnnl.h, lib/libdnnl.so]
debian_packages: [libgomp1]
env:
  DNNLROOT: "{prefix}"
