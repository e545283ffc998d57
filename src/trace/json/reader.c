#include "trace/json/reader.h"

#include "base/bytes.h"
#include "base/text.h"
#include "trace/json/scan.h"
#include "trace/text/syntax.h"

#define NO_TYPE (-1)
#define REPORT_TYPE (-2)

struct parse {
    struct json_reader *reader;
    struct record *record;
    struct scan scan;
    int type; /* an enum event_type, or one of the above */
    bool has_time;
};

void json_reader_init(struct json_reader *reader)
{
    field_index_init(&reader->event_names, event_fields, FIELD_COUNT, NULL);
    field_index_init(&reader->tcp_names, tcp_fields, TCP_FIELD_COUNT, NULL);
    reader->scratch = (struct buffer){0};
}

void json_reader_deinit(struct json_reader *reader)
{
    buffer_deinit(&reader->scratch);
}

static bool read_string(struct parse *parse, struct scan *text)
{
    return json_scan_string(&parse->scan, &parse->reader->scratch, text);
}

static bool read_text(struct parse *parse, const char **kept)
{
    struct scan text;

    if (!read_string(parse, &text))
        return false;
    *kept = record_keep_text(parse->record, text);
    return true;
}

/* Each character stands for the byte of that number. */
static bool read_bytes(struct parse *parse, struct bytes *bytes)
{
    struct scan text;

    if (!read_string(parse, &text))
        return false;
    *bytes = record_keep_bytes(parse->record, text);
    uint8_t *out = (uint8_t *)bytes->data;
    for (bytes->length = 0; !scan_done(&text); bytes->length++) {
        uint32_t code_point = 0;
        size_t size = utf8_decode(text.at, scan_left(&text), &code_point);

        if (size == 0 || code_point > UINT8_MAX)
            return false;
        *out++ = (uint8_t)code_point;
        text.at += size;
    }
    return true;
}

static bool read_list(struct parse *parse, struct text_list *list)
{
    struct json_walk walk = {0};
    const char *item = NULL;

    while (json_next_item(&parse->scan, &walk) && read_text(parse, &item))
        record_add_item(parse->record, item);
    *list = record_take_list(parse->record);
    return walk.closed;
}

static bool read_frame_member(struct parse *parse, struct scan key, struct frame *frame)
{
    if (scan_literal(&parse->scan, "null"))
        return true;
    if (scan_equals(key, "symbol"))
        return read_text(parse, &frame->symbol);
    if (scan_equals(key, "object"))
        return read_text(parse, &frame->object);
    if (scan_equals(key, "file"))
        return read_text(parse, &frame->file);
    if (scan_equals(key, "line"))
        return json_scan_int(&parse->scan, &frame->line);
    if (scan_equals(key, "offset"))
        return json_scan_int(&parse->scan, (int64_t *)&frame->offset);
    return json_skip_value(&parse->scan);
}

static bool read_stack(struct parse *parse)
{
    struct json_walk frames = {0};

    while (json_next_item(&parse->scan, &frames)) {
        struct frame *frame = record_add_frame(parse->record);
        struct json_walk members = {0};
        struct scan key;

        while (json_next_member(&parse->scan, &members, &key) &&
               read_frame_member(parse, key, frame))
            ;
        if (!members.closed)
            return false;
    }
    return frames.closed;
}

static NEVER_INLINE bool read_other_value(struct parse *parse, const struct field *field,
                                          void *place)
{
    struct scan *scan = &parse->scan;
    struct scan text;

    switch (field->kind) {
    case KIND_FLAG:
        *(bool *)place = scan_literal(scan, "true");
        return *(bool *)place || scan_literal(scan, "false");
    case KIND_TEXT:
        return read_text(parse, place);
    case KIND_BYTES:
        return read_bytes(parse, place);
    case KIND_ADDRESS:
        return read_string(parse, &text) && ip_address_parse(place, text.at, scan_left(&text));
    case KIND_LIST:
        return read_list(parse, place);
    case KIND_STACK:
        return read_stack(parse);
    case KIND_ENUM:
        return read_string(parse, &text) && enum_parse(field, text, place);
    default:
        return false;
    }
}

static inline bool read_value(struct parse *parse, const struct field *field, void *place)
{
    const int64_t *number = place;

    if (field->kind != KIND_INT && field->kind != KIND_MICROS)
        return read_other_value(parse, field, place);
    return json_scan_int(&parse->scan, place) &&
           (field->kind == KIND_INT ||
            (*number > -SCAN_NUMBER_MAX / 2 && *number < SCAN_NUMBER_MAX / 2));
}

/* Reads ,"name": and the blanks after it, if that is exactly what comes next. */
static inline bool scan_key_of(struct scan *scan, const struct field *field)
{
    const char *name = scan->at + strlen(",\"");
    size_t length = field->name_length;

    if (scan_left(scan) < length + strlen(",\"\":") || memcmp(scan->at, ",\"", 2) != 0 ||
        memcmp(name + length, "\":", 2) != 0 || !bytes_equal(name, field->name, length))
        return false;
    scan->at = name + length + strlen("\":");
    scan_blanks(scan);
    return true;
}

/* As json_next_member(), but gives a field's `id`. Only if that is -1 does it give the `key`. */
static inline bool next_field(struct parse *parse, struct json_walk *walk,
                              struct field_index *index, struct scan *key, int *id)
{
    *id = field_index_expected(index);
    if (!walk->opened || !scan_key_of(&parse->scan, &index->fields[*id])) {
        if (!json_next_member(&parse->scan, walk, key))
            return false;
        *id = field_index_find(index, *key);
    }
    if (*id >= 0)
        field_index_follow(index, *id);
    return true;
}

static bool read_tcp(struct parse *parse)
{
    struct tcp_values *tcp = &parse->record->event.tcp;
    struct json_walk walk = {0};
    struct scan key;
    int id = -1;

    while (next_field(parse, &walk, &parse->reader->tcp_names, &key, &id)) {
        if (id < 0 || scan_peek(&parse->scan) == 'n') {
            if (!json_skip_value(&parse->scan))
                return false;
        } else if (read_value(parse, &tcp_fields[id], field_place(&tcp_fields[id], tcp))) {
            tcp->present |= TCP_BIT(id);
        } else {
            return false;
        }
    }
    return walk.closed;
}

static bool read_type(struct parse *parse)
{
    struct scan name;

    if (!read_string(parse, &name))
        return false;
    parse->type = value_named(&event_type_names, name.at, scan_left(&name));
    if (parse->type < 0 &&
        (scan_equals(name, "hist") || scan_equals(name, "summary") || scan_equals(name, "finding")))
        parse->type = REPORT_TYPE;
    return true;
}

static bool read_member(struct parse *parse, struct scan key, int id)
{
    struct event *event = &parse->record->event;

    if (scan_literal(&parse->scan, "null"))
        return true;
    if (id >= 0) {
        field_set_add(&event->present, (enum field_id)id);
        return read_value(parse, &event_fields[id], field_place(&event_fields[id], event));
    }
    if (scan_equals(key, "type"))
        return read_type(parse);
    if (scan_equals(key, "tcp"))
        return read_tcp(parse);
    if (!scan_equals(key, "ts_us"))
        return json_skip_value(&parse->scan);
    parse->has_time = true;
    return json_scan_int(&parse->scan, &event->ts_us);
}

INLINES_ITS_CALLS enum line_kind json_read_line(struct json_reader *reader, struct scan line,
                                                struct record *record)
{
    struct parse parse = {reader, record, line, NO_TYPE, false};
    struct event *event = &record->event;
    struct json_walk walk = {0};
    bool understood = true;
    struct scan key = {0};
    int id = -1;

    record_clear(record);
    /* A member that makes no sense does not end the search for `type` and `version`. */
    while (next_field(&parse, &walk, &reader->event_names, &key, &id)) {
        struct scan value = parse.scan;

        if (read_member(&parse, key, id))
            continue;
        understood = false;
        parse.scan = value;
        if (!json_skip_value(&parse.scan))
            break;
    }
    if (parse.type == REPORT_TYPE)
        return LINE_REPORT;
    if (parse.type == EVENT_START && event->version > TRACE_FORMAT_VERSION &&
        (parse.has_time || event->engine))
        return LINE_NEWER;
    if (!walk.closed || !scan_done(&parse.scan) || !understood || parse.type < 0 ||
        !parse.has_time || !event_is_sound(event))
        return LINE_OTHER;

    event->type = (enum event_type)parse.type;
    imply_call(event);
    return LINE_RECORD;
}
