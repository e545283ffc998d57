#include "analyze/ledger.h"

#include "base/macros.h"

static void free_row(const struct ledger *ledger, struct ledger_row *row)
{
    if (row && ledger->type->deinit_row)
        ledger->type->deinit_row(row);
    free(row);
}

void ledger_clear(struct ledger *ledger)
{
    struct ledger_row *row = ledger->rows;

    HASH_CLEAR(hh, ledger->rows);
    while (row) {
        struct ledger_row *next = row->hh.next;

        free_row(ledger, row);
        row = next;
    }
    free_row(ledger, ledger->other);
    *ledger = (struct ledger){.type = ledger->type};
}

static struct ledger_row *add_row(struct ledger *ledger, const void *key, size_t length)
{
    size_t size = ledger->type->row_size;

    if (HASH_COUNT(ledger->rows) >= ledger->type->limit) {
        if (!ledger->other)
            ledger->other = xcalloc(1, size);
        return ledger->other;
    }

    struct ledger_row *row = xcalloc(1, size + length + 1);
    row->key = memcpy((char *)row + size, key, length);
    HASH_ADD_KEYPTR(hh, ledger->rows, row->key, (unsigned)length, row);
    return row;
}

void *ledger_get(struct ledger *ledger, const void *key, size_t length)
{
    struct ledger_row *row = ledger->latest;

    length = MIN(length, LEDGER_KEY_MAX);
    if (row && row->key && row->hh.keylen == length && memcmp(row->key, key, length) == 0)
        return row;
    HASH_FIND(hh, ledger->rows, key, (unsigned)length, row);
    ledger->latest = row ? row : add_row(ledger, key, length);
    return ledger->latest;
}

void *ledger_get_pair(struct ledger *ledger, const char *first, const char *second)
{
    enum {
        SECOND_MAX = 32
    };
    char key[LEDGER_KEY_MAX];
    size_t first_length = strnlen(first, sizeof(key) - SECOND_MAX - 1);
    size_t second_length = strnlen(second, SECOND_MAX);

    memcpy(key, first, first_length);
    key[first_length] = '\0';
    memcpy(key + first_length + 1, second, second_length);
    return ledger_get(ledger, key, first_length + 1 + second_length);
}

const char *ledger_second_key(const struct ledger_row *row)
{
    return row->key ? row->key + strlen(row->key) + 1 : NULL;
}

void ledger_sort(struct ledger *ledger)
{
    if (ledger->type->compare)
        HASH_SORT(ledger->rows, ledger->type->compare);
}

size_t ledger_count(const struct ledger *ledger)
{
    return HASH_COUNT(ledger->rows) + (ledger->other ? 1 : 0);
}

void *ledger_next(const struct ledger *ledger, const void *row)
{
    if (row && row == ledger->other)
        return NULL;

    void *next = row ? ((const struct ledger_row *)row)->hh.next : ledger->rows;
    return next ? next : ledger->other;
}
