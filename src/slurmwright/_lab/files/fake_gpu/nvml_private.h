/* The table of private calls that nvidia-smi asks for. Their places were found by watching it run. */

enum { RESET_CARD = 13, CARD_ADDRESS = 81, RUN_RESETS = 184, FIRST_PROCESS_LIST = 213, LAST_PROCESS_LIST = 215 };
enum { PRIVATE_CALLS = 512 };

static int succeed(void) { return OK; }
static int list_nothing(Device *card, unsigned *count) { return give(count, 0); }
static int give_address(unsigned index, Pci *pci) { return nvmlDeviceGetPciInfo_v3(&cards[index], pci); }
static int run_resets(void) { return geteuid() ? NO_PERMISSION : find_process(holds_driver, NULL) ? IN_USE : OK; }

static int reset_card(Device *card) {
    char command[160];
    if (run_resets() != OK) return run_resets();
    snprintf(command, sizeof command, "rm -rf %s", path_of(PASSING, card, ""));
    return system(command) ? NO_PERMISSION : OK;
}

int nvmlInternalGetExportTable(void ***out, const void *id) {
    static void *table[PRIVATE_CALLS] = {(void *)sizeof table};
    for (int place = 1; place < PRIVATE_CALLS; place++)
        table[place] = place >= FIRST_PROCESS_LIST && place <= LAST_PROCESS_LIST ? (void *)list_nothing : succeed;
    table[RESET_CARD] = reset_card, table[CARD_ADDRESS] = give_address, table[RUN_RESETS] = run_resets;
    *out = table;
    return OK;
}
