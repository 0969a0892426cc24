---
summary: NVIDIA's CUDA toolkit
license: nvidia
pinned: [{version: "12.9"}]
specs:
  - cuda-compiler {version}.*
  - cuda-libraries-dev {version}.*
  - cuda-command-line-tools {version}.*
  - cuda-nvml-dev
minimal_specs: ["cuda-compiler {version}.*", cuda-cudart-dev, cuda-driver-dev, cuda-nvml-dev]
# Not libcu*, which would take in libcurl.
shown: [cuda-*, libcublas*, libcufft*, libcufile*, libcuobj*, libcurand*, libcusolver*, libcusparse*, libnpp*, libnv*]
# nvcc uses Debian's compiler, which sees Debian's libraries.
left_out: [gcc*, gxx*, binutils*, ld_impl*, sysroot*, kernel-headers*, "*-devel_linux-64", libsanitizer, "*-gcc-specs"]
links:
  include: targets/x86_64-linux/include
  lib64: targets/x86_64-linux/lib
key_files: [bin/nvcc, include/cuda_runtime.h, lib64/libcudart.so]
debian_packages: [g++]
env:
  CUDA_HOME: "{prefix}"
  CUDA_PATH: "{prefix}"
  CUDA_ROOT: "{prefix}"
  CUDAToolkit_ROOT: "{prefix}"
cases:
  # glibc 2.41 declares these functions too, and CUDA 12's declarations clash with it.
  - when: {system: debian13 ubuntu2604, origin: conda, below: "13.0"}
    edits:
      - path: targets/x86_64-linux/include/crt/math_functions.h
        pattern: '(?m)^(extern .* (?:sin|cos)pif?\((?:double|float) x\));'
        replacement: '\1 __THROW;'
  # These releases refuse GCC 14. nvcc looks for its compiler in this folder first.
  - when: {system: debian13 ubuntu2404 ubuntu2604, origin: conda, below: "12.4"}
    debian_packages: [g++-12]
    links: {targets/x86_64-linux/bin/gcc: /usr/bin/gcc-12, targets/x86_64-linux/bin/g++: /usr/bin/g++-12}
  - when: {system: debian13 ubuntu2604, origin: conda, from: "12.4", below: "12.8"}
    debian_packages: [g++-13]
    links: {targets/x86_64-linux/bin/gcc: /usr/bin/gcc-13, targets/x86_64-linux/bin/g++: /usr/bin/g++-13}
  # These refuse GCC 15.
  - when: {system: ubuntu2604, origin: conda, from: "12.8", below: "13.0"}
    debian_packages: [g++-14]
    links: {targets/x86_64-linux/bin/gcc: /usr/bin/gcc-14, targets/x86_64-linux/bin/g++: /usr/bin/g++-14}
