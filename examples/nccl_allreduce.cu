// Sums rank + 1 over one GPU a task: first with NCCL, then with MPI straight from GPU memory.
#include <mpi.h>
#include <nccl.h>
#include <cstdio>

static void stop_if(bool has_failed, const char *library, const char *reason) {
    if (has_failed) {
        fprintf(stderr, "%s error: %s\n", library, reason);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}
static void check(cudaError_t status) { stop_if(status != cudaSuccess, "CUDA", cudaGetErrorString(status)); }
static void check(ncclResult_t status) { stop_if(status != ncclSuccess, "NCCL", ncclGetErrorString(status)); }

int main(int argc, char **argv) {
    int rank, size, local_rank, gpus;
    MPI_Comm node;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &local_rank);
    check(cudaGetDeviceCount(&gpus));
    check(cudaSetDevice(local_rank % gpus));

    ncclUniqueId id;
    ncclComm_t ring;
    if (rank == 0) check(ncclGetUniqueId(&id));
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
    check(ncclCommInitRank(&ring, size, id, rank));

    // This task's value, NCCL's sum and MPI's sum.
    int values[3] = {rank + 1, 0, 0}, *on_gpu;
    check(cudaMalloc(&on_gpu, sizeof values));
    check(cudaMemcpy(on_gpu, values, sizeof values, cudaMemcpyHostToDevice));
    check(ncclAllReduce(on_gpu, on_gpu + 1, 1, ncclInt, ncclSum, ring, 0));
    check(cudaDeviceSynchronize());
    MPI_Allreduce(on_gpu, on_gpu + 2, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    check(cudaMemcpy(values, on_gpu, sizeof values, cudaMemcpyDeviceToHost));

    if (rank == 0) printf("size=%d nccl_sum=%d mpi_sum=%d\n", size, values[1], values[2]);
    check(ncclCommDestroy(ring));
    MPI_Finalize();
    return values[1] != size * (size + 1) / 2 || values[2] != values[1];
}
