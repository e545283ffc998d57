#include "trace/text/fields.h"

/* Far deeper than -k goes; it bounds what a damaged file can make us hold. */
#define MAX_FRAMES 1024

static bool unescape_byte(struct scan *text, char *byte)
{
    static const char letters[] = "\\\"nrt";
    static const char meanings[] = "\\\"\n\r\t";
    const char *letter = scan_peek(text) ? strchr(letters, scan_peek(text)) : NULL;
    uint32_t code = 0;

    if (letter) {
        text->at++;
        *byte = meanings[letter - letters];
        return true;
    }
    if (!scan_char(text, 'x') || !scan_hex(text, 2, &code))
        return false;
    *byte = (char)code;
    return true;
}

bool text_unescape(struct text_parse *parse, struct scan *text)
{
    struct buffer *scratch = &parse->reader->scratch;

    if (!memchr(text->at, '\\', scan_left(text)))
        return true;
    char *out = buffer_reserve(scratch, scan_left(text));
    for (; !scan_done(text); out++) {
        if (!scan_char(text, '\\'))
            *out = *text->at++;
        else if (!unescape_byte(text, out))
            return false;
    }
    *text = (struct scan){scratch->data, out};
    return true;
}

bool text_read_word(struct text_parse *parse, struct scan *word)
{
    struct scan *scan = &parse->scan;

    if (scan_peek(scan) == '"')
        return scan_quoted(scan, word) && text_unescape(parse, word);
    return text_read_bare_word(scan, word);
}

static bool read_list(struct text_parse *parse, struct text_list *list)
{
    struct scan word;

    do {
        if (!text_read_word(parse, &word))
            return false;
        record_add_item(parse->record, record_keep_text(parse->record, word));
    } while (scan_char(&parse->scan, ','));
    *list = record_take_list(parse->record);
    return true;
}

static NEVER_INLINE bool read_other_value(struct text_parse *parse, const struct field *field,
                                          void *place)
{
    struct scan *scan = &parse->scan;
    struct scan word;

    switch (field->kind) {
    case KIND_FLAG:
        *(bool *)place = scan_char(scan, '1');
        return *(bool *)place || scan_char(scan, '0');
    case KIND_TEXT:
        if (!text_read_word(parse, &word))
            return false;
        *(const char **)place = record_keep_text(parse->record, word);
        return true;
    case KIND_BYTES:
        if (!text_read_word(parse, &word))
            return false;
        *(struct bytes *)place = record_keep_bytes(parse->record, word);
        return true;
    case KIND_ADDRESS:
        return text_read_word(parse, &word) && ip_address_parse(place, word.at, scan_left(&word));
    case KIND_LIST:
        return read_list(parse, place);
    case KIND_STACK:
        return scan_digits(scan, MAX_FRAMES, &parse->reader->frames_wanted);
    case KIND_ENUM:
        return text_read_word(parse, &word) && enum_parse(field, word, place);
    default:
        return false;
    }
}

static bool is_number(enum field_kind kind)
{
    return kind == KIND_INT || kind == KIND_MICROS;
}

static ALWAYS_INLINE bool read_number(struct scan *scan, enum field_kind kind, int64_t *value)
{
    return kind == KIND_INT ? number_read_int(scan, value) : number_read_milliseconds(scan, value);
}

static inline bool read_value(struct text_parse *parse, const struct field *field, void *place)
{
    if (is_number(field->kind))
        return read_number(&parse->scan, field->kind, place);
    return read_other_value(parse, field, place);
}

bool text_read_field(struct text_parse *parse, enum field_id id)
{
    field_set_add(&parse->event->present, id);
    return read_value(parse, &event_fields[id], field_place(&event_fields[id], parse->event));
}

static inline bool read_assignment(struct text_parse *parse, const struct field *field,
                                   void *record)
{
    if (scan_char(&parse->scan, '='))
        return read_value(parse, field, field_place(field, record));
    if (field->kind == KIND_FLAG)
        *(bool *)field_place(field, record) = true;
    return field->kind == KIND_FLAG;
}

static bool skip_assignment(struct text_parse *parse)
{
    struct scan word;

    if (!scan_char(&parse->scan, '='))
        return true;
    do {
        if (!text_read_word(parse, &word))
            return false;
    } while (scan_char(&parse->scan, ','));
    return true;
}

static NEVER_INLINE bool read_pair(struct text_parse *parse)
{
    struct event *event = parse->event;
    bool says_tcp = scan_literal(&parse->scan, TEXT_TCP_PREFIX);
    struct scan key;

    if (!text_read_bare_word(&parse->scan, &key))
        return false;

    int tcp_id = field_index_find(&parse->reader->tcp_keys, key);
    bool is_tcp = says_tcp || (tcp_id >= 0 && event->type != EVENT_CONN);
    int id = is_tcp ? -1 : field_index_find(&parse->reader->event_keys, key);
    if (id >= 0) {
        /* The stack is present once a frame has been read. */
        if (id != FIELD_stack)
            field_set_add(&event->present, (enum field_id)id);
        return read_assignment(parse, &event_fields[id], event);
    }
    if (tcp_id < 0)
        return skip_assignment(parse);
    event->tcp.present |= TCP_BIT(tcp_id);
    return read_assignment(parse, &tcp_fields[tcp_id], &event->tcp);
}

/* Reads the key's pair if that comes next, and is a number or a bare flag. */
static ALWAYS_INLINE bool read_pair_of(struct scan *scan, const struct text_key *key, void *record)
{
    void *place = (char *)record + key->offset;

    if (scan_left(scan) < key->length || memcmp(scan->at, key->text, key->length) != 0)
        return false;

    struct scan rest = {scan->at + key->length, scan->end};
    if (key->kind == KIND_FLAG && (scan_done(&rest) || *rest.at == ' '))
        *(bool *)place = true;
    else if (!is_number(key->kind) || !scan_char(&rest, '=') ||
             !read_number(&rest, key->kind, place))
        return false;
    scan->at = rest.at;
    return true;
}

/*
 * Reads TCP fields for as long as they come in the writer's order, and leaves the rest to
 * read_pair(). The loop is unrolled, so that each key is a constant and none is looked up.
 */
static INLINES_ITS_CALLS void read_tcp_in_order(struct text_parse *parse)
{
    struct tcp_values *tcp = &parse->event->tcp;
    struct scan scan = parse->scan;

#pragma GCC unroll 128
    for (enum tcp_field_id id = 0; id < TCP_FIELD_COUNT; id++) {
        if (!read_pair_of(&scan, &tcp_keys[id], tcp))
            continue;
        tcp->present |= TCP_BIT(id);
        if (scan_done(&scan))
            break;
    }
    parse->scan.at = scan.at;
}

bool text_read_pairs(struct text_parse *parse)
{
    /* On most lines this one comes first, and the rest are TCP fields, from the RTT on. */
    if (scan_literal(&parse->scan, " conn=") && !READ_NUMBER(parse, conn))
        return false;
    for (;;) {
        struct scan next = parse->scan;

        if (scan_literal(&next, " rtt=") && parse->event->type != EVENT_CONN)
            read_tcp_in_order(parse);
        if (!scan_char(&parse->scan, ' '))
            return scan_done(&parse->scan);
        if (!read_pair(parse))
            return false;
    }
}
