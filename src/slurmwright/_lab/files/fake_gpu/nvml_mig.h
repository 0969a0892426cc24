/* MIG, with the profiles of an A100 or an H100. Each GPU instance takes one compute instance of its whole size. */

typedef struct { unsigned number, id, slices, slots, starts; } Profile;
/* `number` is NVML's constant, and `starts` has a bit for each slot at which an instance may begin. */
static const Profile PROFILES[] = {
    {0, 19, 1, 1, 0x7f}, {1, 14, 2, 2, 0x15}, {2, 9, 3, 4, 0x11}, {3, 5, 4, 4, 0x01}, {4, 0, 7, 8, 0x01},
};
#define PROFILE_COUNT (sizeof PROFILES / sizeof *PROFILES)
typedef struct { unsigned start, size; } Placement;

static int has_mig(const Device *card) { return strstr(card->name, "A100") || strstr(card->name, "H100"); }

static const Profile *profile_with_id(unsigned id) {
    for (unsigned at = 0; at < PROFILE_COUNT; at++)
        if (PROFILES[at].id == id) return &PROFILES[at];
    return NULL;
}

/* NULL if there is no such instance. */
static const Profile *profile_of(const Device *instance) {
    long stored = value(instance, slot_key("instance", instance));
    return stored ? &PROFILES[stored - 1] : NULL;
}

static const char *profile_name(const Device *card, const Profile *profile) {
    static char name[32];
    snprintf(name, sizeof name, "MIG %ug.%ugb", profile->slices, memory_gb(card) * profile->slots / SLOTS);
    return name;
}

static unsigned slots_from(unsigned start, const Profile *profile) { return ((1 << profile->slots) - 1) << start; }

static unsigned taken_slots(Device *card) {
    unsigned taken = 0;
    for (unsigned slot = 0; slot < SLOTS; slot++) {
        const Profile *profile = profile_of(&instances[card - cards][slot]);
        if (profile) taken |= slots_from(slot, profile);
    }
    return taken;
}

static unsigned free_starts(const Profile *profile, unsigned taken) {
    unsigned count = 0;
    for (unsigned slot = 0; slot < SLOTS; slot++) count += profile->starts >> slot & 1 && !(slots_from(slot, profile) & taken);
    return count;
}

int nvmlDeviceGetMigMode(Device *card, unsigned *current, unsigned *pending) {
    if (!has_mig(card)) return UNSUPPORTED;
    *current = value(card, "mig");
    *pending = *current ^ value(card, "mig_pending");
    return OK;
}

/* The mode outlasts a reboot on an A100, and not on an H100. Instances never do. */
int nvmlDeviceSetMigMode(Device *card, unsigned mode, unsigned *activation) {
    if (!has_mig(card)) return UNSUPPORTED;
    if (geteuid()) return NO_PERMISSION;
    if (!mode && taken_slots(card)) return IN_USE;
    int must_wait = mode != value(card, "mig") && find_process(holds_driver, card);
    set_value(PASSING, card, "mig_pending", must_wait);
    set_value(PASSING, card, "mig", must_wait ? !mode : mode);
    if (strstr(card->name, "A100")) set_value(LASTING, card, "mig", mode);
    return give(activation, must_wait ? IN_USE : OK);
}

typedef struct {
    unsigned version, id, is_p2p, slices, instances, multiprocessors, engines[5];
    unsigned long long memory_mb;
    char name[96];
} ProfileInfo;

/* Version 3 has no is_p2p. */
int nvmlDeviceGetGpuInstanceProfileInfoV(Device *card, unsigned number, unsigned *out) {
    if (!has_mig(card) || number >= PROFILE_COUNT) return UNSUPPORTED;
    const Profile *profile = &PROFILES[number];
    ProfileInfo info = {*out, profile->id, 0, profile->slices, free_starts(profile, 0), 14 * profile->slices};
    info.memory_mb = memory_gb(card) * 1000 * profile->slots / SLOTS;
    strcpy(info.name, profile_name(card, profile));
    if (*out >> 24 < 3) {
        memcpy(out, &info, sizeof info);
        return OK;
    }
    out[1] = info.id;
    memcpy(out + 2, &info.slices, 8 * sizeof *out);
    memcpy(out + 10, &info.memory_mb, sizeof info.memory_mb + sizeof info.name);
    return OK;
}

int nvmlDeviceGetGpuInstanceRemainingCapacity(Device *card, unsigned id, unsigned *count) {
    return give(count, free_starts(profile_with_id(id), taken_slots(card)));
}

int nvmlDeviceGetGpuInstancePossiblePlacements_v2(Device *card, unsigned id, Placement *list, unsigned *count) {
    const Profile *profile = profile_with_id(id);
    *count = 0;
    for (unsigned slot = 0; slot < SLOTS; slot++) {
        if (!(profile->starts >> slot & 1)) continue;
        if (list) list[*count].start = slot, list[*count].size = profile->slots;
        ++*count;
    }
    return OK;
}

int nvmlDeviceCreateGpuInstanceWithPlacement(Device *card, unsigned id, const Placement *place, Device **made) {
    const Profile *profile = profile_with_id(id);
    if (!profile || !value(card, "mig")) return UNSUPPORTED;
    if (place->start >= SLOTS || !(profile->starts >> place->start & 1)) return INVALID;
    if (slots_from(place->start, profile) & taken_slots(card)) return NO_ROOM;
    *made = &instances[card - cards][place->start];
    return set_value(PASSING, card, slot_key("instance", *made), profile - PROFILES + 1) ? NO_PERMISSION : OK;
}

int nvmlDeviceCreateGpuInstance(Device *card, unsigned id, Device **made) {
    int status = NO_ROOM;
    for (Placement place = {0}; place.start < SLOTS && status != OK; place.start++)
        status = nvmlDeviceCreateGpuInstanceWithPlacement(card, id, &place, made);
    return status == INVALID ? NO_ROOM : status;
}

int nvmlDeviceGetGpuInstances(Device *card, unsigned id, Device **list, unsigned *count) {
    *count = 0;
    for (unsigned slot = 0; slot < SLOTS; slot++)
        if (profile_of(&instances[card - cards][slot]) == profile_with_id(id)) list[(*count)++] = &instances[card - cards][slot];
    return OK;
}

typedef struct { Device *card; unsigned id, profile; Placement place; } InstanceInfo;
int nvmlGpuInstanceGetInfo(Device *instance, InstanceInfo *out) {
    const Profile *profile = profile_of(instance);
    InstanceInfo info = {instance->parent, instance_id(instance), profile->id, {instance->slot, profile->slots}};
    *out = info;
    return OK;
}

int nvmlGpuInstanceDestroy(Device *instance) {
    if (value(instance, slot_key("compute", instance))) return IN_USE;
    return set_value(PASSING, instance, slot_key("instance", instance), 0) ? NO_PERMISSION : OK;
}

typedef struct { unsigned version, id, slices, instances, multiprocessors, engines[5]; char name[96]; } ComputeProfileInfo;
int nvmlGpuInstanceGetComputeInstanceProfileInfoV(Device *instance, unsigned number, unsigned engine, ComputeProfileInfo *out) {
    const Profile *profile = profile_of(instance);
    if (number != profile->number) return UNSUPPORTED;
    ComputeProfileInfo info = {out->version, number, profile->slices, 1, 14 * profile->slices};
    strcpy(info.name, profile_name(instance, profile));
    *out = info;
    return OK;
}

int nvmlGpuInstanceCreateComputeInstance(Device *instance, unsigned id, Device **made) {
    *made = instance;
    return set_value(PASSING, instance, slot_key("compute", instance), 1) ? NO_PERMISSION : OK;
}

int nvmlGpuInstanceGetComputeInstances(Device *instance, unsigned id, Device **list, unsigned *count) {
    *list = instance;
    return give(count, value(instance, slot_key("compute", instance)));
}

typedef struct { Device *card, *instance; unsigned id, profile; Placement place; } ComputeInfo;
int nvmlComputeInstanceGetInfo_v2(Device *instance, ComputeInfo *out) {
    ComputeInfo info = {instance->parent, instance, 0, profile_of(instance)->number, {0, profile_of(instance)->slices}};
    *out = info;
    return OK;
}

int nvmlComputeInstanceDestroy(Device *instance) {
    return set_value(PASSING, instance, slot_key("compute", instance), 0) ? NO_PERMISSION : OK;
}

int nvmlDeviceGetMaxMigDeviceCount(Device *card, unsigned *count) { return give(count, has_mig(card) ? 7 : 0); }
int nvmlDeviceGetMigDeviceHandleByIndex(Device *card, unsigned index, Device **instance) {
    return (*instance = usable_instance(card, index)) ? OK : NOT_FOUND;
}
int nvmlDeviceIsMigDeviceHandle(Device *device, unsigned *is_mig) { return give(is_mig, device->parent != NULL); }
int nvmlDeviceGetGpuInstanceId(Device *instance, unsigned *id) { return give(id, instance_id(instance)); }
int nvmlDeviceGetComputeInstanceId(Device *instance, unsigned *id) { return give(id, 0); }
int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(Device *instance, Device **card) {
    *card = instance->parent;
    return OK;
}

typedef struct { unsigned multiprocessors, engines[5], slices, compute_slices; unsigned long long memory_mb; } Attributes;
int nvmlDeviceGetAttributes_v2(Device *instance, Attributes *out) {
    if (!instance->parent) return UNSUPPORTED;
    const Profile *profile = profile_of(instance);
    Attributes attributes = {14 * profile->slices, {0}, profile->slices, profile->slices};
    attributes.memory_mb = memory_gb(instance) * 1000 * profile->slots / SLOTS;
    *out = attributes;
    return OK;
}
