---
summary: CUDA-aware Open MPI, launched by srun or mpirun
cuda: optional
pinned: [{version: 5.0.11}]
specs: ["openmpi {version}.*"]
shown: [openmpi]
key_files: [bin/mpicc, bin/mpirun, include/mpi.h, lib/libmpi.so]
debian_packages: [g++, gfortran]
# A build with a wrong CUDA path succeeds all the same.
check:
  command: [bin/ompi_info, --parsable, --all]
  expect: mpi_built_with_cuda_support:value:true
env:
  MPI_HOME: "{prefix}"
  MPI_ROOT: "{prefix}"
source_url: https://download.open-mpi.org/release/open-mpi/v{series}/openmpi-{version}.tar.bz2
cases:
  - when: {origin: conda}
    relink: true
    env:
      # The wrappers would call conda's compilers.
      OMPI_CC: gcc
      OMPI_CXX: g++
      OMPI_FC: gfortran
      # Slurm's PMIx offers munge first. This one lacks it, and would warn in every task.
      PMIX_MCA_psec: native
  # PMIx, hwloc and libevent are the ones that Slurm uses.
  - when: {origin: source}
    debian_packages: [make, perl, bzip2, xz-utils, pkg-config, zlib1g-dev, libpmix-dev, libhwloc-dev, libevent-dev]
    configure:
      - --with-slurm
      - --with-cuda={cuda}
      - --with-hwloc=external
      - --with-libevent=external
      - --disable-dependency-tracking
    env:
      # Under mpirun, each task would report that the build's own plugin folder has won over PMIx's.
      OMPI_MCA_mca_base_suppress_override_warning: "1"
  - when: {origin: source, below: "5.0"}
    debian_packages: [libpmi2-0-dev]
    configure: ["--with-pmix={pmix}", --with-pmi]
  - when: {origin: source, from: "5.0"}
    configure:
      # "external" asks pkg-config, which alone knows where Debian keeps the headers that PRRTE needs.
      - --with-pmix={pmix_for_prrte}
      - --with-cuda-libdir={cuda}/lib64/stubs
      # As plugins, the CUDA parts do not stop a program on a host with no driver.
      - --enable-mca-dso=btl-smcuda,rcache-rgpusm,rcache-gpusm,accelerator-cuda
      - --disable-sphinx
