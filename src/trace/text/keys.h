/*
 * The key of each field in a text trace: its name, less the _us of a time, whose value is written
 * with its unit. The tables are in the header so that a loop over one, once unrolled, has only
 * constants.
 */
#pragma once

#include "event/event.h"

#define TEXT_KEY_ROOM 24

struct text_key {
    char text[TEXT_KEY_ROOM]; /* a space and the whole name */
    uint8_t length;           /* of the space and the key */
    uint16_t offset;          /* of the value, as in struct field */
    enum field_kind kind;
};

#define KIND_ERRNO KIND_ENUM
#define KIND_STATE KIND_ENUM
#define KEY(record, member, name, kind)                                       \
    {" " name, sizeof(name) - ((kind) == KIND_MICROS ? sizeof "_us" - 1 : 0), \
     offsetof(struct record, member), kind},

static const struct text_key event_keys[FIELD_COUNT] = {
#define FIELD(member, name, kind, help) KEY(event, member, name, KIND_##kind)
#define ENUM_FIELD(member, name, tag, help) KEY(event, member, name, KIND_ENUM)
#include "event/fields.def"
#undef FIELD
#undef ENUM_FIELD
};

static const struct text_key tcp_keys[TCP_FIELD_COUNT] = {
#define TCP_FIELD(member, kind, ...) KEY(tcp_values, member, #member, KIND_##kind)
#include "event/tcp_fields.def"
#undef TCP_FIELD
};

#undef KEY
#undef KIND_STATE
#undef KIND_ERRNO
