#include "analyze/capped_table.h"

static void free_row(const struct capped_table *table, struct table_entry *row)
{
    if (row && table->type->deinit_row)
        table->type->deinit_row(row);
    free(row);
}

void capped_table_clear(struct capped_table *table)
{
    struct table_entry *row = table->rows;

    HASH_CLEAR(hh, table->rows);
    while (row) {
        struct table_entry *next = row->hh.next;

        free_row(table, row);
        row = next;
    }
    free_row(table, table->other);
    *table = (struct capped_table){.type = table->type, .removals = table->removals + 1};
}

static struct table_entry *other_row(struct capped_table *table)
{
    if (!table->other)
        table->other = xcalloc(1, table->type->row_size);
    return table->other;
}

/* NOLINTBEGIN(clang-analyzer-core.NullDereference): the hash and the list hold the same rows. */
static struct table_entry *add_row(struct capped_table *table, const void *key, size_t length)
{
    size_t size = table->type->row_size;
    struct table_entry *row = xcalloc(1, size + length + 1);

    row->key = memcpy((char *)row + size, key, length);
    HASH_ADD_KEYPTR(hh, table->rows, row->key, (unsigned)length, row);
    DL_APPEND2(table->by_use, row, older, newer);
    return row;
}

static bool make_room(struct capped_table *table, int64_t now_us)
{
    struct table_entry *oldest = table->by_use;

    if (HASH_COUNT(table->rows) < table->type->limit)
        return true;
    if (now_us < CAPPED_TABLE_STALE_US || oldest->used_us > now_us - CAPPED_TABLE_STALE_US)
        return false;
    table->type->merge(other_row(table), oldest);
    HASH_DEL(table->rows, oldest);
    DL_DELETE2(table->by_use, oldest, older, newer);
    free_row(table, oldest);
    table->removals++;
    return true;
}
/* NOLINTEND(clang-analyzer-core.NullDereference) */

struct capped_table capped_table_copy(const struct capped_table *table)
{
    struct capped_table copy = {.type = table->type};
    const struct table_entry *row = NULL;

    CAPPED_TABLE_FOREACH (table, row) {
        struct table_entry *twin =
            row->key ? add_row(&copy, row->key, row->hh.keylen) : other_row(&copy);

        twin->used_us = NEVER;
        table->type->merge(twin, row);
    }
    return copy;
}

struct table_entry *capped_table_admit(struct capped_table *table, const void *key, size_t length,
                                       int64_t now_us)
{
    return make_room(table, now_us) ? add_row(table, key, length) : other_row(table);
}

void *capped_table_get_text(struct capped_table *table, const char *text, struct row_memo *memo,
                            int64_t now_us)
{
    struct table_entry *row = capped_table_get(table, text, strlen(text), now_us);

    /* A key that counts under "other" may get a row of its own at any time. */
    *memo = (struct row_memo){row->key ? row : NULL, table->removals};
    return row;
}

void *capped_table_get_pair(struct capped_table *table, const char *first, const char *second,
                            int64_t now_us)
{
    enum {
        SECOND_MAX = 32
    };
    char key[CAPPED_TABLE_KEY_MAX];
    size_t first_length = strnlen(first, sizeof(key) - SECOND_MAX - 1);
    size_t second_length = strnlen(second, SECOND_MAX);

    memcpy(key, first, first_length);
    key[first_length] = '\0';
    memcpy(key + first_length + 1, second, second_length);
    return capped_table_get(table, key, first_length + 1 + second_length, now_us);
}

const char *capped_table_second_key(const struct table_entry *row)
{
    return row->key ? row->key + strlen(row->key) + 1 : NULL;
}

void capped_table_sort(struct capped_table *table)
{
    if (table->type->compare)
        HASH_SORT(table->rows, table->type->compare);
}

size_t capped_table_count(const struct capped_table *table)
{
    return HASH_COUNT(table->rows) + (table->other ? 1 : 0);
}

void *capped_table_next(const struct capped_table *table, const void *row)
{
    if (row && row == table->other)
        return NULL;

    void *next = row ? ((const struct table_entry *)row)->hh.next : table->rows;
    return next ? next : table->other;
}

char *keep_text(const char *text)
{
    if (!text || !*text)
        return NULL;

    size_t length = strnlen(text, CAPPED_TABLE_KEY_MAX);
    return memcpy(xcalloc(length + 1, 1), text, length);
}
