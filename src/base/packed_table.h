/*
 * Keeps copies of items that are seldom used and mostly zeros, without most zero bytes. An item
 * begins with its key, a 64-bit word, and its size is a multiple of that. What it points to stays
 * the caller's. A zeroed struct is ready.
 *
 * Every call on one table must give the same `size`, which is at most PACKED_ITEM_MAX.
 */
#pragma once

#include "base/index.h"

#include <stdbool.h>

#define PACKED_ITEM_MAX 512

struct packed_item;

struct packed_table {
    struct index by_key;
    struct packed_item *items; /* the oldest first */
};

void packed_table_deinit(struct packed_table *table);

/* No item in the table may have the same key. */
void packed_table_put(struct packed_table *table, const void *item, size_t size);

/* NULL if no item has the key. */
static inline struct packed_item *packed_table_find(const struct packed_table *table, int64_t key)
{
    return index_find(&table->by_key, &key, sizeof key);
}

void packed_table_remove(struct packed_table *table, struct packed_item *packed);

/* The one that was put after it, or NULL. */
struct packed_item *packed_item_next(const struct packed_item *packed);

/* Writes the item as it was put. */
void packed_item_read(const struct packed_item *packed, void *item, size_t size);
