/*
 * An object's call frame information (.eh_frame), indexed by address. Static programs come with no
 * index, and libunwind trusts what it reads, so it is shown only this copy, and only entries that
 * have been checked to be safe for it.
 */
#pragma once

#include "symbols/elf_file.h"

struct cfi_entry {
    uint64_t start; /* of the code that it covers */
    uint32_t length;
    uint32_t offset; /* of its FDE in `bytes` */
    bool is_signal_frame;
};

/* A zeroed table is empty. */
struct cfi_table {
    uint64_t address; /* of `bytes`, in the object */
    uint8_t *bytes;
    size_t length;
    struct cfi_entry *entries;
    size_t count;
};

void cfi_table_load(struct cfi_table *table, const struct elf_file *file);
void cfi_table_deinit(struct cfi_table *table);

/* NULL if no entry covers the address. */
const struct cfi_entry *cfi_find(const struct cfi_table *table, uint64_t address);
