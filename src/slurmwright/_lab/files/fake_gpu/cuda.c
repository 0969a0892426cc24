/* libcuda.so.1: the driver calls that Slurmwright's own GPU programs make.
 *
 * It runs no PTX. It knows their two kernels by name, and writes what each would. Programs that were built with the
 * CUDA toolkit need much more, and find no usable driver here.
 */
#include "cards.h"

enum { OK, INVALID, NOT_INITIALIZED = 3, NO_DEVICE = 100, BAD_DEVICE, BAD_PTX = 218, NOT_FOUND = 500 };
enum { SYSTEM_NOT_READY = 802, UNKNOWN = 999 };

static Device *visible[MOST_CARDS], *current;
static unsigned visible_count;

static void show(Device *card, const char *wanted, unsigned ordinal) {
    char uuid[64];
    Device *device = card;
    for (unsigned nth = 0; value(card, "mig") && (device = usable_instance(card, nth)); nth++) {
        write_uuid(device, uuid, sizeof uuid);
        if (!wanted || wanted[0] != 'M' || !strcmp(wanted, uuid)) break;
    }
    if (!device) return;
    write_uuid(device, uuid, sizeof uuid);
    int is_number = wanted && wanted[0] >= '0' && wanted[0] <= '9';
    if (!wanted || (is_number ? atoi(wanted) == ordinal : !strcmp(wanted, uuid))) visible[visible_count++] = device;
}

/* CUDA numbers the fastest cards first. */
static void show_cards(const char *wanted) {
    unsigned ordinal = 0;
    for (int is_slow = 0; is_slow < 2; is_slow++)
        for (unsigned at = 0; at < card_count && visible_count < MOST_CARDS; at++)
            if ((memory_gb(&cards[at]) <= 4) == is_slow) show(&cards[at], wanted, ordinal++);
}

int cuInit(unsigned flags) {
    char *list = getenv("CUDA_VISIBLE_DEVICES");
    find_cards();
    visible_count = 0;
    if (!list) show_cards(NULL);
    for (char *item = list ? strtok(strdup(list), ",") : NULL; item; item = strtok(NULL, ",")) show_cards(item);
    for (unsigned at = 0; at < visible_count; at++) {
        if (value(visible[at], "lost")) return UNKNOWN;
        if (value(visible[at], "fabric_pending")) return SYSTEM_NOT_READY;
        if (value(visible[at], "cuda_error")) return value(visible[at], "cuda_error");
    }
    return visible_count ? OK : NO_DEVICE;
}

int cuGetErrorName(int code, const char **name) {
    *name = code == NO_DEVICE ? "CUDA_ERROR_NO_DEVICE" : code == SYSTEM_NOT_READY ? "CUDA_ERROR_SYSTEM_NOT_READY" : NULL;
    return *name ? OK : INVALID;
}

int cuDeviceGetCount(int *count) {
    *count = visible_count;
    return OK;
}

int cuDeviceGet(int *device, int ordinal) {
    *device = ordinal;
    return ordinal < visible_count ? OK : BAD_DEVICE;
}

int cuDeviceGetName(char *name, int size, int device) {
    snprintf(name, size, "%s%s", visible[device]->name, visible[device]->parent ? " MIG" : "");
    return OK;
}

int cuDeviceGetUuid_v2(unsigned char *bytes, int device) {
    memset(bytes, 0, 16);
    memcpy(bytes, "\xfa\x4e\xfa\x4e", 4);
    bytes[9] = visible[device]->parent ? instance_id(visible[device]) : 0;
    bytes[15] = visible[device]->minor / 10 * 16 + visible[device]->minor % 10;
    return OK;
}

int cuDevicePrimaryCtxRetain(Device **context, int device) {
    *context = visible[device];
    return OK;
}

int cuCtxSetCurrent(Device *context) {
    current = context;
    return OK;
}

int cuCtxSynchronize(void) { return current ? OK : INVALID; }

int cuMemAlloc_v2(void **address, size_t size) {
    *address = calloc(1, size);
    return *address ? OK : INVALID;
}

int cuMemsetD32_v2(unsigned *address, unsigned word, size_t count) {
    while (count--) address[count] = word;
    return OK;
}

int cuMemcpyDtoH_v2(void *to, const void *from, size_t size) {
    memcpy(to, from, size);
    return OK;
}

int cuModuleLoadData(const char **module, const char *ptx) {
    *module = strdup(ptx);
    return strstr(ptx, ".entry") ? OK : BAD_PTX;
}

int cuModuleGetFunction(const char **function, const char *module, const char *name) {
    *function = strdup(name);
    return strstr(module, name) ? OK : NOT_FOUND;
}

/* `squares` writes each thread's number squared, and `count_up` the number of its rounds, as a float. */
int cuLaunchKernel(const char *function, unsigned blocks, unsigned grid_y, unsigned grid_z, unsigned threads,
                   unsigned block_y, unsigned block_z, unsigned shared, void *stream, void **arguments, void **extra) {
    unsigned *out = *(unsigned **)arguments[0];
    int is_load = !strcmp(function, "count_up");
    for (unsigned at = 0; at < blocks * threads; at++) {
        if (is_load) ((float *)out)[at] = *(unsigned *)arguments[1];
        else out[at] = at * at;
    }
    out[1] ^= value(current, "wrong_results");
    if (is_load) usleep(100000 + 1000 * value(current, "slower_by"));
    return OK;
}

/* Open MPI's CUDA support loads only with these. They answer as the driver does in a program that has not started CUDA. */
#define UNSTARTED(call) int call(void) { return NOT_INITIALIZED; }
UNSTARTED(cuCtxGetCurrent) UNSTARTED(cuCtxGetDevice) UNSTARTED(cuCtxPopCurrent_v2) UNSTARTED(cuCtxPushCurrent_v2)
UNSTARTED(cuDeviceCanAccessPeer) UNSTARTED(cuDeviceGetAttribute) UNSTARTED(cuDeviceGetPCIBusId)
UNSTARTED(cuDevicePrimaryCtxGetState) UNSTARTED(cuEventCreate) UNSTARTED(cuEventDestroy_v2) UNSTARTED(cuEventQuery)
UNSTARTED(cuEventRecord) UNSTARTED(cuEventSynchronize) UNSTARTED(cuIpcCloseMemHandle) UNSTARTED(cuIpcGetEventHandle)
UNSTARTED(cuIpcGetMemHandle) UNSTARTED(cuIpcOpenEventHandle) UNSTARTED(cuIpcOpenMemHandle_v2) UNSTARTED(cuMemFree_v2)
UNSTARTED(cuMemGetAccess) UNSTARTED(cuMemGetAddressRange_v2) UNSTARTED(cuMemGetAllocationPropertiesFromHandle)
UNSTARTED(cuMemHostRegister_v2) UNSTARTED(cuMemHostUnregister) UNSTARTED(cuMemPoolGetAccess) UNSTARTED(cuMemRelease)
UNSTARTED(cuMemRetainAllocationHandle) UNSTARTED(cuMemcpy) UNSTARTED(cuMemcpyAsync) UNSTARTED(cuPointerGetAttribute)
UNSTARTED(cuPointerGetAttributes) UNSTARTED(cuPointerSetAttribute) UNSTARTED(cuStreamCreate)
UNSTARTED(cuStreamDestroy_v2) UNSTARTED(cuStreamSynchronize) UNSTARTED(cuStreamWaitEvent)
