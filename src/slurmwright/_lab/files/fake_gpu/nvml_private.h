/* The table of private calls that nvidia-smi asks for. Their places were found by watching 535 and 550 run. */

enum { CARD_ADDRESS = 81, RESET = 168, BEFORE_RESET = 197, FIRST_PROCESS_LIST = 213, LAST_PROCESS_LIST = 215 };
enum { PRIVATE_CALLS = 512 };

static int is_to_reset[MOST_CARDS];

static int succeed(void) { return OK; }
static int list_nothing(Device *card, unsigned *count) { return give(count, 0); }
static int give_address(unsigned index, Pci *pci) { return nvmlDeviceGetPciInfo_v3(&cards[index], pci); }

static int note_card(Device *card) {
    is_to_reset[card - cards] = 1;
    return OK;
}

static int reset_cards(void) {
    char command[160];
    if (find_process(holds_driver, NULL)) return IN_USE;
    for (unsigned index = 0; index < card_count; index++) {
        snprintf(command, sizeof command, "rm -rf %s", path_of(PASSING, &cards[index], ""));
        if (is_to_reset[index] && system(command)) return NO_PERMISSION;
    }
    return OK;
}

int nvmlInternalGetExportTable(void ***out, const void *id) {
    static void *table[PRIVATE_CALLS] = {(void *)sizeof table};
    for (int place = 1; place < PRIVATE_CALLS; place++)
        table[place] = place >= FIRST_PROCESS_LIST && place <= LAST_PROCESS_LIST ? (void *)list_nothing : succeed;
    table[CARD_ADDRESS] = give_address, table[BEFORE_RESET] = note_card, table[RESET] = reset_cards;
    *out = table;
    return OK;
}
