/* An event being read, with room for all that it points to, and what both readers do to it. */
#pragma once

#include "event/event.h"
#include "event/scan.h"
#include "trace/text/keys.h"

#define FIELD_INDEX_SIZE 512

/* What a line turned out to be. */
enum line_kind {
    LINE_RECORD,
    LINE_DATE,   /* a text trace's date line */
    LINE_REPORT, /* part of a report */
    LINE_NEWER,  /* a start record from a later version of the format */
    LINE_OTHER,
};

_Static_assert(FIELD_COUNT <= UINT8_MAX, "a field_index needs wider ids");

/* Finds fields by name. */
struct field_index {
    const struct field *fields;
    struct {
        uint8_t id;
        uint8_t length; /* of the name; 0 in an empty slot */
    } slots[FIELD_INDEX_SIZE];
    uint8_t followers[FIELD_COUNT]; /* the field that came after each, the last time */
    uint8_t latest;
};

/* By the fields' `keys` in a text trace, or by their names if that is NULL. */
void field_index_init(struct field_index *index, const struct field *fields, size_t count,
                      const struct text_key *keys);

/* The field's id, or -1. */
int field_index_find(const struct field_index *index, struct scan name);

/*
 * Lines resemble each other, so this field's name is likely to come next, and need not be sought.
 */
static inline int field_index_expected(const struct field_index *index)
{
    return index->followers[index->latest];
}

/* Notes which field did come. */
static inline void field_index_follow(struct field_index *index, int id)
{
    index->followers[index->latest] = (uint8_t)id;
    index->latest = (uint8_t)id;
}

struct record {
    struct event event;
    char comm[KERNEL_COMM_LENGTH + 1]; /* for a reader that has the name ready */
    struct block *blocks;              /* the newest first */
    const char **items;                /* of the list being read */
    size_t item_count;
    size_t item_capacity;
    struct frame *frames;
    size_t frame_capacity;
};

void record_deinit(struct record *record);

/* Empties the event, and frees what it pointed to. */
void record_clear(struct record *record);

/* A copy that lasts until the record is cleared. */
struct bytes record_keep_bytes(struct record *record, struct scan bytes);

/* Likewise, made fit for a text field. */
const char *record_keep_text(struct record *record, struct scan bytes);

void record_add_item(struct record *record, const char *text);

/* The items added since the last call. */
struct text_list record_take_list(struct record *record);

/* Adds a zeroed frame to the event's stack. */
struct frame *record_add_frame(struct record *record);

/* Reads the name of an enum's value, or the number of an errno or a state that has none. */
MUST_CHECK bool enum_parse(const struct field *field, struct scan name, int *value);

/* Whether the event's numbers are in the ranges that the rest of tcptrace relies on. */
bool event_is_sound(const struct event *event);
