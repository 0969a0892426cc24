/* libnvidia-ml.so.1: as much of NVML as nvidia-smi and Slurm's plugin need. The structs follow NVML's reference. */
#include <dirent.h>

#include "cards.h"

enum { OK, INVALID = 2, UNSUPPORTED, NO_PERMISSION, NOT_FOUND = 6, TOO_SMALL, LOST = 15, IN_USE = 19, NO_ROOM = 23 };
#define MEGABYTE (1024ULL * 1024)

static int give_text(char *out, unsigned size, const char *text) {
    snprintf(out, size, "%s", text);
    return OK;
}

static int give(unsigned *out, unsigned number) {
    *out = number;
    return OK;
}

/* The start of one of a process's files in /proc, with a line for each entry. */
static const char *about_process(int pid, const char *name) {
    static char text[1 << 17];
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    FILE *file = fopen(path, "r");
    size_t length = file ? fread(text, 1, sizeof text - 1, file) : 0;
    if (file) fclose(file);
    for (size_t at = 0; at < length; at++)
        if (!text[at]) text[at] = '\n';
    text[length] = 0;
    return text;
}

/* The newest other process that passes the test, or 0. */
static int find_process(int (*test)(int, const Device *), const Device *card) {
    int found = 0;
    DIR *all = opendir("/proc");
    for (struct dirent *entry; all && (entry = readdir(all));) {
        int pid = atoi(entry->d_name);
        if (pid > found && pid != getpid() && test(pid, card)) found = pid;
    }
    if (all) closedir(all);
    return found;
}

static int holds_driver(int pid, const Device *card) {
    const char *maps = about_process(pid, "maps");
    return strstr(maps, "/libnvidia-ml.so") || strstr(maps, "/libcuda.so");
}

/* Slurm numbers the cards in the order of the bus, and leaves display cards out. */
static int was_given(int pid, const Device *card) {
    long number = 0;
    for (const Device *other = cards; other < card; other++) number += memory_gb(other) > 4;
    if (memory_gb(card) <= 4) return 0;
    const char *environment = about_process(pid, "environ"), *list = strstr(environment, "SLURM_STEP_GPUS=");
    if (!list) list = strstr(environment, "SLURM_JOB_GPUS=");
    for (char *at = list ? strchr(list, '=') : NULL; at && (*at == '=' || *at == ',');)
        if (strtol(at + 1, &at, 10) == (card_count > 1 ? number : card->bus - 1)) return 1;
    return 0;
}

/* A card that has a utilization is used by a process of the job that holds it. */
static int user_of(const Device *card) { return value(card, "utilization") ? find_process(was_given, card) : 0; }

#include "nvml_mig.h"

int nvmlInit_v2(void) {
    find_cards();
    return OK;
}
int nvmlInitWithFlags(unsigned flags) { return nvmlInit_v2(); }
int nvmlShutdown(void) { return OK; }
int nvmlEventSetCreate(void **set) { return OK; }
int nvmlEventSetFree(void *set) { return OK; }

const char *nvmlErrorString(int code) {
    switch (code) {
    case UNSUPPORTED: return "Not Supported";
    case NO_PERMISSION: return "Insufficient Permissions";
    case NOT_FOUND: return "Not Found";
    case LOST: return "GPU is lost";
    case IN_USE: return "In use by another client";
    case NO_ROOM: return "Insufficient Resources";
    default: return "Unknown Error";
    }
}

int nvmlSystemGetNVMLVersion(char *out, unsigned size) { return give_text(out, size, "12." DRIVER); }
int nvmlSystemGetCudaDriverVersion_v2(unsigned *out) { return give(out, 12040); }
int nvmlSystemGetDriverVersion(char *out, unsigned size) {
    const char *other = getenv("LAB_DRIVER_VERSION");
    return give_text(out, size, other ? other : DRIVER);
}

int nvmlDeviceGetCount_v2(unsigned *count) { return give(count, card_count); }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, Device **card) {
    if (index >= card_count) return INVALID;
    *card = &cards[index];
    return value(*card, "lost") ? LOST : OK;
}
int nvmlDeviceGetIndex(Device *card, unsigned *index) { return give(index, card - cards); }
int nvmlDeviceGetMinorNumber(Device *card, unsigned *minor) { return give(minor, card->minor); }
int nvmlDeviceGetUUID(Device *device, char *out, unsigned size) {
    write_uuid(device, out, size);
    return OK;
}
int nvmlDeviceGetName(Device *device, char *out, unsigned size) {
    if (!device->parent) return give_text(out, size, device->name);
    snprintf(out, size, "%s %s", device->name, profile_name(device, profile_of(device)));
    return OK;
}

typedef struct { char legacy[16]; unsigned domain, bus, device, id, subsystem; char address[32]; } Pci;
typedef struct { unsigned version, domain, bus, device, id, subsystem, base, sub; char address[32]; } PciExt;

int nvmlDeviceGetPciInfo_v3(Device *card, Pci *pci) {
    memset(pci, 0, sizeof *pci);
    pci->bus = card->bus, pci->id = 0x10de;
    sprintf(pci->legacy, "0000:%02X:00.0", card->bus);
    sprintf(pci->address, "00000000:%02X:00.0", card->bus);
    return OK;
}
int nvmlDeviceGetPciInfoExt(Device *card, PciExt *pci) {
    memset(&pci->domain, 0, sizeof *pci - sizeof pci->version);
    pci->bus = card->bus, pci->id = 0x10de, pci->base = 3, pci->sub = 2;
    sprintf(pci->address, "00000000:%02X:00.0", card->bus);
    return OK;
}

int nvmlDeviceGetCpuAffinity(Device *card, unsigned words, unsigned long *mask) {
    long cpus = value(card, "near_cpus") ? value(card, "near_cpus") : sysconf(_SC_NPROCESSORS_CONF);
    memset(mask, 0, words * sizeof *mask);
    for (long cpu = 0; cpu < cpus && cpu / 64 < words; cpu++) mask[cpu / 64] |= 1UL << cpu % 64;
    return OK;
}

/* A board of SXM cards has one link between each two of them. Link n leads to card n. */
int nvmlDeviceGetNvLinkState(Device *card, unsigned link, unsigned *is_active) {
    if (!strstr(card->name, "SXM")) return UNSUPPORTED;
    return give(is_active, link < card_count && &cards[link] != card && strstr(cards[link].name, "SXM"));
}
int nvmlDeviceGetNvLinkRemotePciInfo_v2(Device *card, unsigned link, Pci *pci) {
    return link < card_count ? nvmlDeviceGetPciInfo_v3(&cards[link], pci) : INVALID;
}

/* Slurm logs an error for a card that lists no clock. */
int nvmlDeviceGetSupportedMemoryClocks(Device *card, unsigned *count, unsigned *megahertz) {
    *count = 1;
    return give(megahertz, 877);
}
int nvmlDeviceGetSupportedGraphicsClocks(Device *card, unsigned memory, unsigned *count, unsigned *megahertz) {
    return nvmlDeviceGetSupportedMemoryClocks(card, count, megahertz);
}

int nvmlDeviceGetPersistenceMode(Device *card, unsigned *mode) { return give(mode, value(card, "persistence")); }
int nvmlDeviceSetPersistenceMode(Device *card, unsigned mode) {
    return set_value(PASSING, card, "persistence", mode) ? NO_PERMISSION : OK;
}

static unsigned long long used_memory(Device *card) { return value(card, "utilization") ? 1024 * MEGABYTE : 0; }

typedef struct { unsigned version; unsigned long long total, reserved, free, used; } Memory;
int nvmlDeviceGetMemoryInfo_v2(Device *card, Memory *memory) {
    memory->total = memory_gb(card) * 1024 * MEGABYTE, memory->reserved = 0;
    memory->used = used_memory(card), memory->free = memory->total - memory->used;
    return OK;
}
int nvmlDeviceGetUtilizationRates(Device *card, unsigned *rates) {
    rates[0] = rates[1] = value(card, "utilization");
    return OK;
}

typedef struct { unsigned pid; unsigned long long memory; unsigned instance, compute_instance; } Process;
typedef struct { unsigned pid; unsigned long long time; unsigned sm, memory, encoder, decoder; } Sample;

static int list_user(Device *card, unsigned *count, const void *list, int *pid) {
    unsigned room = list ? *count : 0;
    *count = (*pid = user_of(card)) != 0;
    return *count > room ? TOO_SMALL : OK;
}
int nvmlDeviceGetComputeRunningProcesses_v3(Device *card, unsigned *count, Process *list) {
    int pid, status = list_user(card, count, list, &pid);
    if (pid && status == OK) list->pid = pid, list->memory = used_memory(card);
    return status;
}
int nvmlDeviceGetGraphicsRunningProcesses_v3(Device *card, unsigned *count, Process *list) { return give(count, 0); }
int nvmlDeviceGetProcessUtilization(Device *card, Sample *list, unsigned *count, unsigned long long since) {
    int pid, status = list_user(card, count, list, &pid);
    if (pid && status == OK) list->pid = pid, list->time = since + 1, list->sm = value(card, "utilization");
    return status;
}

/* nvidia-smi lays out its report by this. */
int nvmlDeviceGetArchitecture(Device *card, unsigned *architecture) {
    enum { VOLTA = 5, AMPERE = 7 };
    return give(architecture, strstr(card->name, "V100") ? VOLTA : AMPERE);
}

int nvmlDeviceGetEccMode(Device *card, unsigned *current, unsigned *pending) {
    *current = *pending = 1;
    return OK;
}
int nvmlDeviceGetTotalEccErrors(Device *card, int is_uncorrected, int counter, unsigned long long *count) {
    *count = is_uncorrected ? value(card, "ecc_errors") : 0;
    return OK;
}
int nvmlDeviceGetMemoryErrorCounter(Device *card, int is_uncorrected, int counter, int place, unsigned long long *count) {
    enum { DRAM = 2 };
    return nvmlDeviceGetTotalEccErrors(card, is_uncorrected && place == DRAM, counter, count);
}
int nvmlDeviceGetRemappedRows(Device *card, unsigned *corrected, unsigned *uncorrected, unsigned *pending, unsigned *failed) {
    *pending = value(card, "remap_pending"), *failed = value(card, "remap_failure");
    *corrected = 0, *uncorrected = *pending + *failed;
    return OK;
}

/* Where Fabric Manager has not done its work, CUDA answers 802 and the fabric stays "In Progress". */
typedef struct { unsigned char cluster[16]; unsigned status, clique; unsigned char state; } Fabric;
int nvmlDeviceGetGpuFabricInfo(Device *card, Fabric *fabric) {
    enum { IN_PROGRESS = 2 };
    if (!value(card, "fabric_pending")) return UNSUPPORTED;
    memset(fabric, 0, sizeof *fabric);
    fabric->state = IN_PROGRESS;
    return OK;
}
int nvmlDeviceGetGpuFabricInfoV(Device *card, unsigned *versioned) {
    return nvmlDeviceGetGpuFabricInfo(card, (Fabric *)(versioned + 1));
}

#include "nvml_private.h"
