// Runs a kernel on each GPU that the job holds, and checks its result.
#include <cstdio>
#include <cstdlib>

static void check(cudaError_t status) {
    if (status != cudaSuccess) {
        fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(status));
        exit(1);
    }
}

__global__ void add_up(int *sum) { atomicAdd(sum, threadIdx.x + 1); }

int main() {
    int count;
    check(cudaGetDeviceCount(&count));
    for (int gpu = 0; gpu < count; gpu++) {
        cudaDeviceProp card;
        int *on_gpu, sum = 0;
        check(cudaSetDevice(gpu));
        check(cudaGetDeviceProperties(&card, gpu));
        check(cudaMalloc(&on_gpu, sizeof sum));
        check(cudaMemset(on_gpu, 0, sizeof sum));
        add_up<<<1, 100>>>(on_gpu);
        check(cudaGetLastError());
        check(cudaMemcpy(&sum, on_gpu, sizeof sum, cudaMemcpyDeviceToHost));
        printf("GPU %d, %s (sm_%d%d): %s\n", gpu, card.name, card.major, card.minor, sum == 5050 ? "ok" : "WRONG");
        if (sum != 5050) return 1;
    }
}
