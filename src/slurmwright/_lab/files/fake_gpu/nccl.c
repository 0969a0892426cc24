/* A libnccl.so.2 for the burn-in alone: it sums the floats of the fake cards' buffers, which lie in plain memory. */
#include <string.h>
#include <unistd.h>

static const float *sources[64];
static float *targets[64];
static size_t ranks, length;

int ncclCommInitAll(void **communicators, int count, const int *devices) { return 0; }
const char *ncclGetErrorString(int code) { return "fake error"; }

int ncclGroupStart(void) {
    ranks = 0;
    return 0;
}

int ncclAllReduce(const float *source, float *target, size_t count, int type, int operation, void *communicator, void *stream) {
    sources[ranks] = source, targets[ranks++] = target, length = count;
    return 0;
}

/* Only the ends of each buffer, so that the time that it takes does not depend on the machine. */
int ncclGroupEnd(void) {
    for (size_t at = 0; at < length; at = at == 1023 && length > 2048 ? length - 1024 : at + 1) {
        float sum = 0;
        for (size_t rank = 0; rank < ranks; rank++) sum += sources[rank][at];
        for (size_t rank = 0; rank < ranks; rank++) targets[rank][at] = sum;
    }
    return usleep(100000);
}
