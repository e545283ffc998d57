#include "event/fields.h"

#include "event/event.h"

#define DESCRIBE_INT KIND_INT, NULL
#define DESCRIBE_MICROS KIND_MICROS, NULL
#define DESCRIBE_FLAG KIND_FLAG, NULL
#define DESCRIBE_TEXT KIND_TEXT, NULL
#define DESCRIBE_BYTES KIND_BYTES, NULL
#define DESCRIBE_ADDRESS KIND_ADDRESS, NULL
#define DESCRIBE_LIST KIND_LIST, NULL
#define DESCRIBE_STACK KIND_STACK, NULL
#define DESCRIBE_ERRNO KIND_ENUM, &errno_names
#define DESCRIBE_STATE KIND_ENUM, &tcp_state_names

const struct field event_fields[FIELD_COUNT] = {
#define FIELD(member, name, kind, help) \
    {name, DESCRIBE_##kind, offsetof(struct event, member), help},
#define ENUM_FIELD(member, name, tag, help) \
    {name, KIND_ENUM, &tag##_names, offsetof(struct event, member), help},
#include "event/fields.def"
};

const struct field tcp_fields[TCP_FIELD_COUNT] = {
#define TCP_FIELD(member, kind, detail, source, help) \
    {#member, DESCRIBE_##kind, offsetof(struct tcp_values, member), help},
#include "event/tcp_fields.def"
};

void field_add_enum(struct buffer *out, const struct field *field, int value)
{
    const char *name = name_of(field->names, value);

    if (name)
        buffer_add_string(out, name);
    else
        buffer_add_int(out, value);
}
