/* The fake cards, which the libraries beside this file share.
 *
 * /etc/lab/gpus has a line "MINOR PRODUCT" for each card, in the order of the PCI bus. Each value of a card is a
 * file with one number: in LASTING/MINOR/, or in PASSING/MINOR/ if a reset or a reboot clears it.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LASTING "/etc/lab/gpu"
#define PASSING "/run/lab/gpu"
#define MOST_CARDS 16
/* A card's memory has this many slots for MIG instances. */
#define SLOTS 8

/* A card, or with a parent the MIG instance that starts at a slot. */
typedef struct Device {
    unsigned minor, bus, slot;
    char name[96];
    struct Device *parent;
} Device;

static Device cards[MOST_CARDS], instances[MOST_CARDS][SLOTS];
static unsigned card_count;

static char *path_of(const char *folder, const Device *card, const char *key) {
    static char path[128];
    snprintf(path, sizeof path, "%s/%u/%s", folder, card->minor, key);
    return path;
}

static long value(const Device *card, const char *key) {
    long found = 0;
    FILE *file = fopen(path_of(PASSING, card, key), "r");
    if (!file) file = fopen(path_of(LASTING, card, key), "r");
    if (file) {
        if (fscanf(file, "%ld", &found) != 1) found = 0;
        fclose(file);
    }
    return found;
}

static int set_value(const char *folder, const Device *card, const char *key, long number) {
    mkdir(path_of(folder, card, ""), 0755);
    FILE *file = fopen(path_of(folder, card, key), "w");
    if (!file) return -1;
    fprintf(file, "%ld\n", number);
    return fclose(file);
}

/* With no driver behind it, a device that the job's cgroup allows gives ENXIO. */
static int may_open(const char *format, unsigned number) {
    char path[64];
    snprintf(path, sizeof path, format, number);
    int descriptor = open(path, O_RDONLY);
    if (descriptor >= 0) close(descriptor);
    return descriptor >= 0 || (errno != EPERM && errno != EACCES && errno != ENOENT);
}

/* Like the real driver, this shows only the cards that the process may open. */
static void find_cards(void) {
    Device card = {0};
    FILE *list = fopen("/etc/lab/gpus", "r");
    card_count = 0;
    while (list && card_count < MOST_CARDS && fscanf(list, "%u %95[^\n]", &card.minor, card.name) == 2) {
        card.bus++;
        if (!may_open("/dev/nvidia%u", card.minor)) continue;
        cards[card_count] = card;
        for (unsigned slot = 0; slot < SLOTS; slot++) {
            instances[card_count][slot] = card;
            instances[card_count][slot].slot = slot;
            instances[card_count][slot].parent = &cards[card_count];
        }
        card_count++;
    }
    if (list) fclose(list);
}

static char *slot_key(const char *kind, const Device *instance) {
    static char key[32];
    snprintf(key, sizeof key, "%s%u", kind, instance->slot);
    return key;
}

/* The driver's numbering, as in /proc/driver/nvidia-caps/mig-minors. */
static unsigned instance_id(const Device *instance) { return instance->slot + 1; }
static unsigned cap_of(const Device *instance) { return 3 + 135 * instance->minor + 9 * instance_id(instance); }

/* The card's nth instance that has a compute instance, and that the process may open. */
static Device *usable_instance(Device *card, unsigned nth) {
    for (unsigned slot = 0; slot < SLOTS; slot++) {
        Device *instance = &instances[card - cards][slot];
        if (value(card, slot_key("compute", instance)) && may_open("/dev/nvidia-caps/nvidia-cap%u", cap_of(instance)))
            if (nth-- == 0) return instance;
    }
    return NULL;
}

static void write_uuid(const Device *device, char *text, unsigned size) {
    unsigned id = device->parent ? instance_id(device) : 0;
    snprintf(text, size, "%s-fa4efa4e-0000-0000-%04u-%012u", id ? "MIG" : "GPU", id, device->minor);
}

static unsigned memory_gb(const Device *card) {
    const char *unit = strstr(card->name, "GB"), *digits = unit;
    while (digits && digits > card->name && digits[-1] >= '0' && digits[-1] <= '9') digits--;
    if (digits != unit) return atoi(digits);
    return strstr(card->name, "Display") ? 4 : strstr(card->name, "H100") ? 80 : 16;
}
