#include "base/packed_table.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <utlist.h>

#define WORD sizeof(uint64_t)

struct packed_item {
    int64_t key;
    struct packed_item *prev, *next;
    uint64_t words;  /* a bit for each word after the key that is not zero */
    uint8_t bytes[]; /* for each: its two halves' lengths, then the halves less their top zeros */
};

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a half's low bytes must come first");

/* Writes four bytes, and returns how many of them count. */
static unsigned pack_half(uint8_t *out, uint32_t half)
{
    memcpy(out, &half, sizeof half);
    /* The added bit keeps the count of leading zeros defined for 0. */
    unsigned bits = 63 - (unsigned)__builtin_clzll((uint64_t)half << 1 | 1);

    return (bits + 7) / 8;
}

/* Returns the end of what it wrote. */
static uint8_t *pack_word(uint8_t *out, uint64_t word)
{
    unsigned low = pack_half(out + 1, (uint32_t)word);
    unsigned high = pack_half(out + 1 + low, (uint32_t)(word >> 32));

    *out = (uint8_t)(high << 4 | low);
    return out + 1 + low + high;
}

/* It loads the four bytes before `end`, which the item's head keeps within the allocation. */
static uint64_t unpack_half(const uint8_t *end, unsigned length)
{
    uint32_t half = 0;

    memcpy(&half, end - sizeof half, sizeof half);
    return (uint64_t)half >> 8 * (sizeof half - length);
}

/* Returns the end of what it read. */
static const uint8_t *unpack_word(const uint8_t *in, uint8_t *place)
{
    unsigned low = *in & 0xf;
    unsigned high = *in >> 4;
    const uint8_t *end = in + 1 + low + high;
    uint64_t word = unpack_half(end - high, low) | unpack_half(end, high) << 32;

    memcpy(place, &word, WORD);
    return end;
}

void packed_table_put(struct packed_table *table, const void *item, size_t size)
{
    uint8_t bytes[PACKED_ITEM_MAX / WORD * (WORD + 1)];
    uint8_t *end = bytes;
    uint64_t words = 0;

    for (size_t i = 1; i < size / WORD; i++) {
        uint64_t word = 0;

        memcpy(&word, (const uint8_t *)item + i * WORD, WORD);
        if (word != 0) {
            words |= UINT64_C(1) << i;
            end = pack_word(end, word);
        }
    }

    struct packed_item *packed = xcalloc(1, sizeof *packed + (size_t)(end - bytes));
    memcpy(&packed->key, item, WORD);
    packed->words = words;
    memcpy(packed->bytes, bytes, (size_t)(end - bytes));
    index_add(&table->by_key, packed, WORD);
    DL_APPEND(table->items, packed);
}

void packed_item_read(const struct packed_item *packed, void *item, size_t size)
{
    const uint8_t *in = packed->bytes;

    memset(item, 0, size);
    memcpy(item, &packed->key, WORD);
    for (uint64_t words = packed->words; words != 0; words &= words - 1)
        in = unpack_word(in, (uint8_t *)item + (size_t)__builtin_ctzll(words) * WORD);
}

struct packed_item *packed_item_next(const struct packed_item *packed)
{
    return packed->next;
}

void packed_table_remove(struct packed_table *table, struct packed_item *packed)
{
    index_remove(&table->by_key, packed, WORD);
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): every item is in the list. */
    DL_DELETE(table->items, packed);
    free(packed);
}

void packed_table_deinit(struct packed_table *table)
{
    struct packed_item *packed = NULL;
    struct packed_item *next = NULL;

    DL_FOREACH_SAFE (table->items, packed, next)
        free(packed);
    index_deinit(&table->by_key);
    table->items = NULL;
}
