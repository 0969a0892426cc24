// Sums rank + 1 over all tasks. A wrong launch gives several worlds of size 1, so the size is checked too.
#include <mpi.h>
#include <mpi-ext.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    int rank, size, sum;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int own = rank + 1;
    MPI_Allreduce(&own, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) printf("size=%d sum=%d built_with_cuda=%d\n", size, sum, MPIX_CUDA_AWARE_SUPPORT);
    MPI_Finalize();
    const char *tasks = getenv("SLURM_NTASKS");
    return sum != size * (size + 1) / 2 || (tasks && atoi(tasks) != size);
}
