/*
 * Rows of totals, found by key, in bounded memory: once the ledger is full, every new key shares
 * one further row, "other". A row is a struct whose first member is a struct ledger_row.
 */
#pragma once

#include "base/hash.h"

#include <stdbool.h>

/* Longer keys are cut to this. */
#define LEDGER_KEY_MAX 400

struct ledger_row {
    UT_hash_handle hh;
    const char *key; /* with a NUL after it; NULL in the row of the others */
};

struct ledger_type {
    size_t row_size;
    size_t limit;
    int (*compare)(const void *left, const void *right); /* NULL keeps the order of arrival */
    void (*deinit_row)(void *row);                       /* may be NULL */
};

/* Ready once `type` is set and the rest is zero. */
struct ledger {
    const struct ledger_type *type;
    struct ledger_row *rows;
    struct ledger_row *other;
    struct ledger_row *latest;
};

/* Frees the rows, and leaves the ledger ready. */
void ledger_clear(struct ledger *ledger);

/* The key's row, which starts zeroed and never moves. */
void *ledger_get(struct ledger *ledger, const void *key, size_t length);

/* The same for a key of two texts. The row's `key` then reads as the first. */
void *ledger_get_pair(struct ledger *ledger, const char *first, const char *second);
const char *ledger_second_key(const struct ledger_row *row);

/* Rows that compare equal keep their order, and the row of the others stays last. */
void ledger_sort(struct ledger *ledger);

size_t ledger_count(const struct ledger *ledger);

/* The row after `row`, or the first if that is NULL; NULL at the end. */
void *ledger_next(const struct ledger *ledger, const void *row);

#define LEDGER_FOREACH(ledger, row) \
    for ((row) = ledger_next(ledger, NULL); (row); (row) = ledger_next(ledger, row))
