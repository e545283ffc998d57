#include "trace/parsed_event.h"

#include "base/alloc.h"
#include "base/bytes.h"
#include "base/text.h"
#include "event/timestamp.h"

#include <stdalign.h>
#include <stdlib.h>

#define BLOCK_SIZE 4096
#define LARGEST_ERRNO 4095

struct block {
    struct block *older;
    size_t size;
    size_t used;
    alignas(void *) char bytes[];
};

static size_t first_slot(struct scan name)
{
    size_t length = scan_left(&name);

    return (length * 61 + (size_t)(uint8_t)name.at[0] * 19 + (uint8_t)name.at[length / 2] +
            (size_t)(uint8_t)name.end[-1] * 7) %
           FIELD_INDEX_SIZE;
}

void field_index_init(struct field_index *index, const struct field *fields, size_t count,
                      const struct text_key *keys)
{
    *index = (struct field_index){.fields = fields};
    for (size_t id = 0; id < count; id++) {
        size_t length = keys ? keys[id].length - strlen(" ") : fields[id].name_length;
        size_t slot = first_slot((struct scan){fields[id].name, fields[id].name + length});

        while (index->slots[slot].length != 0)
            slot = (slot + 1) % FIELD_INDEX_SIZE;
        index->slots[slot].id = (uint8_t)id;
        index->slots[slot].length = (uint8_t)length;
    }
}

int field_index_find(const struct field_index *index, struct scan name)
{
    size_t length = scan_left(&name);

    if (length == 0)
        return -1;
    for (size_t slot = first_slot(name); index->slots[slot].length != 0;
         slot = (slot + 1) % FIELD_INDEX_SIZE) {
        if (index->slots[slot].length == length &&
            bytes_equal(index->fields[index->slots[slot].id].name, name.at, length))
            return index->slots[slot].id;
    }
    return -1;
}

static void free_blocks(struct block *block)
{
    while (block) {
        struct block *older = block->older;

        free(block);
        block = older;
    }
}

void record_deinit(struct record *record)
{
    free_blocks(record->blocks);
    free(record->items);
    free(record->frames);
}

void record_clear(struct record *record)
{
    record->event = (struct event){0};
    record->item_count = 0;
    if (!record->blocks)
        return;
    free_blocks(record->blocks->older);
    record->blocks->older = NULL;
    record->blocks->used = 0;
}

static inline void *allocate(struct record *record, size_t size)
{
    struct block *block = record->blocks;

    size = roundup(size, alignof(void *));
    if (!block || block->size - block->used < size) {
        block = xcalloc(1, sizeof *block + MAX(size, BLOCK_SIZE));
        block->older = record->blocks;
        block->size = MAX(size, BLOCK_SIZE);
        record->blocks = block;
    }
    block->used += size;
    return block->bytes + block->used - size;
}

struct bytes record_keep_bytes(struct record *record, struct scan bytes)
{
    size_t length = scan_left(&bytes);

    return (struct bytes){memcpy(allocate(record, length), bytes.at, length), length};
}

const char *record_keep_text(struct record *record, struct scan bytes)
{
    size_t length = scan_left(&bytes);
    size_t plain = 0;

    while (plain < length && (int8_t)bytes.at[plain] > 0)
        plain++;

    size_t rest_room = TEXT_ROOM(length - plain);
    char *text = allocate(record, plain + rest_room);
    *bytes_copy(text, bytes.at, plain) = '\0';
    if (plain < length)
        text_from_bytes(text + plain, rest_room, bytes.at + plain, length - plain);
    return text;
}

void record_add_item(struct record *record, const char *text)
{
    record->items =
        grow_array(record->items, &record->item_capacity, record->item_count + 1, sizeof text);
    record->items[record->item_count++] = text;
}

struct text_list record_take_list(struct record *record)
{
    size_t count = record->item_count;
    const char **items = allocate(record, count * sizeof *items);

    for (size_t i = 0; i < count; i++)
        items[i] = record->items[i];
    record->item_count = 0;
    return (struct text_list){items, count};
}

struct frame *record_add_frame(struct record *record)
{
    size_t count = record->event.stack.count;

    record->frames =
        grow_array(record->frames, &record->frame_capacity, count + 1, sizeof *record->frames);
    record->frames[count] = (struct frame){0};
    EVENT_SET(&record->event, stack, ((struct stack){record->frames, count + 1}));
    return &record->frames[count];
}

bool enum_parse(const struct field *field, struct scan name, int *value)
{
    int64_t number = 0;

    *value = value_named(field->names, name.at, scan_left(&name));
    if (*value >= 0)
        return true;
    bool is_open_ended = field->names == &errno_names || field->names == &tcp_state_names;
    bool is_number = scan_digits(&name, LARGEST_ERRNO, &number) && scan_done(&name);
    *value = is_number ? (int)number : 0;
    return is_open_ended && is_number;
}

static bool is_within(int64_t value, int64_t least, int64_t most)
{
    return value >= least && value <= most;
}

bool event_is_sound(const struct event *event)
{
    return is_within(event->ts_us, 0, TIMESTAMP_MAX) &&
           is_within(event->utc_offset_s, -UTC_OFFSET_MAX_S, UTC_OFFSET_MAX_S) &&
           is_within(event->lport, 0, UINT16_MAX) && is_within(event->rport, 0, UINT16_MAX) &&
           is_within(event->pid, 0, INT32_MAX) && is_within(event->tid, 0, INT32_MAX) &&
           event->conn >= 0 && event->run >= 0 && event->tcp.rtt_us >= 0 &&
           (!event->tcp.fresh || TCP_HAS(&event->tcp, rtt_us));
}
