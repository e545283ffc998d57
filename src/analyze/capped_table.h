/*
 * Rows of totals, found by key, in bounded memory. When the table is full, a new key takes the
 * place of the row that has gone unused longest, if that row is stale; the stale row's totals move
 * to one further row, "other". If no row is stale, the new key counts under "other" itself. Either
 * way the sum of all rows is exact. A row is a struct whose first member is a struct table_entry.
 */
#pragma once

#include "base/clock.h"
#include "base/hash.h"
#include "base/macros.h"

#include <stdbool.h>

/* Longer keys are cut to this. */
#define CAPPED_TABLE_KEY_MAX 400

/* A row that has gone unused for this much event time is stale. */
#define CAPPED_TABLE_STALE_US (60 * US_PER_SECOND)

struct table_entry {
    UT_hash_handle hh;
    struct table_entry *older, *newer; /* by last use */
    int64_t used_us;
    const char *key; /* with a NUL after it; NULL in the row "other" */
};

struct capped_table_type {
    size_t row_size;
    size_t limit;
    /* Adds one row's totals to another's. If `into` has a key, it is a copy and takes names too. */
    void (*merge)(void *into, const void *from);
    int (*compare)(const void *left, const void *right); /* NULL keeps the order of arrival */
    void (*deinit_row)(void *row);                       /* may be NULL */
};

/* Ready once `type` is set and the rest is zero. */
struct capped_table {
    const struct capped_table_type *type;
    struct table_entry *rows;
    struct table_entry *by_use; /* the longest unused first */
    struct table_entry *other;
    uint64_t removals; /* rises whenever rows are freed */
};

/* Where a table last had one key's row. A zeroed struct knows of none. */
struct row_memo {
    struct table_entry *row;
    uint64_t removals;
};

/* Frees the rows, and leaves the table ready. */
void capped_table_clear(struct capped_table *table);

/* A deep copy, in which no row will ever be stale, so that adding to it takes no row away. */
struct capped_table capped_table_copy(const struct capped_table *table);

/* The next three are the steps of capped_table_get(). Inline, a key of fixed size needs no loop. */
static ALWAYS_INLINE struct table_entry *capped_table_search(const struct capped_table *table,
                                                             const void *key, size_t length)
{
    struct table_entry *row = table->by_use ? table->by_use->older : NULL;

    if (row && (row->hh.keylen != length || memcmp(row->key, key, length) != 0))
        HASH_FIND(hh, table->rows, key, (unsigned)length, row);
    return row;
}

struct table_entry *capped_table_admit(struct capped_table *table, const void *key, size_t length,
                                       int64_t now_us);

static inline void *capped_table_use(struct capped_table *table, struct table_entry *row,
                                     int64_t now_us)
{
    /* NOLINTBEGIN(clang-analyzer-core.NullDereference): the list holds every row with a key. */
    if (row->newer) {
        DL_DELETE2(table->by_use, row, older, newer);
        DL_APPEND2(table->by_use, row, older, newer);
    }
    /* NOLINTEND(clang-analyzer-core.NullDereference) */
    row->used_us = MAX(row->used_us, now_us);
    return row;
}

/* The key's row, which starts zeroed. It lasts until the next call that adds a row. */
static ALWAYS_INLINE void *capped_table_get(struct capped_table *table, const void *key,
                                            size_t length, int64_t now_us)
{
    size_t kept = MIN(length, CAPPED_TABLE_KEY_MAX);
    struct table_entry *row = capped_table_search(table, key, kept);

    return capped_table_use(table, row ? row : capped_table_admit(table, key, kept, now_us),
                            now_us);
}

/* The same for a text, of which it leaves a memo. */
void *capped_table_get_text(struct capped_table *table, const char *text, struct row_memo *memo,
                            int64_t now_us);

/* As capped_table_get() for the memo's text, or NULL if the memo does not hold. */
static inline void *capped_table_recall(struct capped_table *table, const struct row_memo *memo,
                                        int64_t now_us)
{
    return memo->row && memo->removals == table->removals
               ? capped_table_use(table, memo->row, now_us)
               : NULL;
}

/* As capped_table_get(), for a key of two texts. The row's `key` then reads as the first. */
void *capped_table_get_pair(struct capped_table *table, const char *first, const char *second,
                            int64_t now_us);
const char *capped_table_second_key(const struct table_entry *row);

/* The key's row, or NULL. It does not count as a use. */
static inline void *capped_table_find(const struct capped_table *table, const void *key,
                                      size_t length)
{
    return capped_table_search(table, key, MIN(length, CAPPED_TABLE_KEY_MAX));
}

/* Rows that compare equal keep their order, and the row "other" stays last. */
void capped_table_sort(struct capped_table *table);

size_t capped_table_count(const struct capped_table *table);

/* The row after `row`, or the first if that is NULL; NULL at the end. */
void *capped_table_next(const struct capped_table *table, const void *row);

#define CAPPED_TABLE_FOREACH(table, row) \
    for ((row) = capped_table_next(table, NULL); (row); (row) = capped_table_next(table, row))

/* A copy of text from a trace, cut to a key's length. NULL for NULL or empty text. */
char *keep_text(const char *text);
