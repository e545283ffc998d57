#include "trace/text/reader.h"

#include "trace/text/fields.h"
#include "trace/text/syntax.h"

void text_reader_init(struct text_reader *reader)
{
    *reader = (struct text_reader){0};
    field_index_init(&reader->event_keys, event_fields, FIELD_COUNT, event_keys);
    field_index_init(&reader->tcp_keys, tcp_fields, TCP_FIELD_COUNT, tcp_keys);
}

void text_reader_deinit(struct text_reader *reader)
{
    heads_deinit(&reader->heads);
    buffer_deinit(&reader->scratch);
}

/* A word, or ? for one that is unknown. */
#define READ_IF_KNOWN(parse, member) (scan_char(&(parse)->scan, '?') || READ_FIELD(parse, member))

/* Reads up to the closing bracket, and that too. */
static bool read_comm(struct text_parse *parse)
{
    struct scan rest = parse->scan;
    struct scan comm;

    if (text_read_bare_word(&rest, &comm) && scan_char(&rest, '>'))
        parse->scan.at = rest.at;
    else if (!scan_until(&parse->scan, '>', &comm) || !text_unescape(parse, &comm))
        return false;
    EVENT_SET(parse->event, comm, record_keep_text(parse->record, comm));
    return true;
}

static bool read_who(struct text_parse *parse)
{
    struct scan *scan = &parse->scan;

    if (!scan_at_digit(scan))
        return true;
    if (!READ_NUMBER(parse, pid))
        return false;
    EVENT_SET(parse->event, tid, parse->event->pid);
    if (scan_char(scan, '/') && !READ_NUMBER(parse, tid))
        return false;
    return (!scan_char(scan, '<') || read_comm(parse)) && scan_char(scan, ' ');
}

static bool read_endpoint(struct scan *scan, struct ip_address *address, int64_t *port)
{
    const char *end = ip_address_read_v4(address, scan->at, scan->end);
    struct scan text;

    if (end)
        scan->at = end;
    else if (!scan_char(scan, '[') || !scan_until(scan, ']', &text) ||
             !ip_address_parse(address, text.at, scan_left(&text)))
        return false;
    return scan_char(scan, ':') && scan_digits(scan, UINT16_MAX, port);
}

static bool read_ip_ends(struct text_parse *parse)
{
    struct event *event = parse->event;
    struct scan *scan = &parse->scan;
    struct scan number = *scan;
    int64_t inode = 0;

    if (scan_int(&number, &inode) && scan_peek(&number) == ']')
        return READ_NUMBER(parse, inode);
    if (scan_peek(scan) != '-' && scan_peek(scan) != ']') {
        EVENT_MARK(event, laddr);
        EVENT_MARK(event, lport);
        if (!read_endpoint(scan, &event->laddr, &event->lport))
            return false;
    }
    if (!scan_literal(scan, "->"))
        return true;
    EVENT_MARK(event, raddr);
    EVENT_MARK(event, rport);
    return read_endpoint(scan, &event->raddr, &event->rport);
}

static bool read_unix_ends(struct text_parse *parse)
{
    struct scan *scan = &parse->scan;
    struct scan path;

    if (scan_at_digit(scan) && !READ_NUMBER(parse, inode))
        return false;
    if (scan_literal(scan, "->") && !READ_NUMBER(parse, peer_inode))
        return false;
    if (!scan_char(scan, ','))
        return true;

    bool abstract = scan_char(scan, '@');
    if (!scan_quoted(scan, &path))
        return false;
    /* The opening quote makes room for the @. */
    path.at -= abstract;
    if (!text_unescape(parse, &path))
        return false;
    EVENT_SET(parse->event, path, record_keep_text(parse->record, path));
    if (abstract)
        *(char *)parse->event->path = '@';
    return true;
}

/* The protocol whose label comes next, or -1. */
static inline int read_label(struct scan *scan)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < COUNT_OF(protocol_labels); i++) {
        if (scan_literal(scan, protocol_labels[i].text))
            return (int)i;
    }
    return -1;
}

/* From after the protocol's label to the closing square bracket. */
static bool read_ends(struct text_parse *parse, enum protocol protocol)
{
    struct scan *scan = &parse->scan;

    EVENT_SET(parse->event, proto, protocol);
    if (scan_literal(scan, TEXT_STREAM_LABEL))
        EVENT_SET(parse->event, socktype, SOCKTYPE_STREAM);
    scan_literal(scan, "v6");
    return scan_literal(scan, ":[") &&
           (protocol == PROTO_UNIX ? read_unix_ends(parse) : read_ip_ends(parse)) &&
           scan_char(scan, ']');
}

/* It follows `before`, a space or an angle bracket. True, with nothing read, if no socket comes
 * next. */
static inline bool read_socket(struct text_parse *parse, char before)
{
    struct scan scan = parse->scan;
    int protocol = scan_char(&scan, before) ? read_label(&scan) : -1;

    if (protocol < 0)
        return true;
    parse->scan.at = scan.at;
    return read_ends(parse, (enum protocol)protocol) &&
           (before != '<' || scan_char(&parse->scan, '>'));
}

static bool at_number(const struct scan *scan)
{
    return scan_at_digit(scan) || scan_peek(scan) == '-';
}

static bool read_argument(struct text_parse *parse)
{
    if (at_number(&parse->scan))
        return READ_NUMBER(parse, size);
    if (scan_peek(&parse->scan) != '"')
        return READ_FIELD(parse, option);

    bool done = READ_FIELD(parse, data);
    scan_literal(&parse->scan, "...");
    return done;
}

static bool read_result(struct text_parse *parse)
{
    struct scan *scan = &parse->scan;

    if (!scan_literal(scan, " = "))
        return true;
    return READ_NUMBER(parse, ret) && read_socket(parse, '<') &&
           (scan_left(scan) < 2 || scan->at[1] != 'E' ||
            (scan_char(scan, ' ') && READ_FIELD(parse, error)));
}

/* What follows a call's descriptor and socket. */
static bool read_call_tail(struct text_parse *parse)
{
    while (scan_literal(&parse->scan, ", ")) {
        if (!read_argument(parse))
            return false;
    }
    return scan_char(&parse->scan, ')') && read_result(parse);
}

/* What follows its name. */
static bool read_call_rest(struct text_parse *parse)
{
    struct scan *scan = &parse->scan;
    const struct event *event = parse->event;

    if (!scan_char(scan, '(') || (at_number(scan) && !READ_NUMBER(parse, fd)) ||
        !read_socket(parse, '<'))
        return false;
    if (event->type == EVENT_SYSCALL && event->name && scan->at == parse->head.end)
        heads_keep(&parse->reader->heads, parse->head, event);
    return read_call_tail(parse);
}

static bool read_call(struct text_parse *parse)
{
    return READ_IF_KNOWN(parse, name) && read_call_rest(parse);
}

static bool read_connection(struct text_parse *parse)
{
    struct scan next = parse->scan;

    if (!scan_char(&next, ' ') || !at_number(&next))
        return read_socket(parse, ' ');
    parse->scan = next;
    return READ_NUMBER(parse, fd) && read_socket(parse, '<');
}

static bool read_lookup(struct text_parse *parse)
{
    return READ_IF_KNOWN(parse, name) && scan_char(&parse->scan, ' ') &&
           READ_IF_KNOWN(parse, qtype) && scan_literal(&parse->scan, " = ") &&
           READ_IF_KNOWN(parse, rcode);
}

static bool read_function(struct text_parse *parse)
{
    struct scan *scan = &parse->scan;

    parse->event->type = EVENT_FUNC;
    return READ_IF_KNOWN(parse, name) &&
           (!scan_char(scan, '(') || (READ_FIELD(parse, arg) && scan_char(scan, ')'))) &&
           (!scan_literal(scan, " = ") || READ_FIELD(parse, result));
}

static bool read_subject(struct text_parse *parse)
{
    struct event *event = parse->event;
    struct scan *scan = &parse->scan;
    struct scan start = *scan;
    struct scan word;

    if (scan_literal(scan, TEXT_ENTER)) {
        EVENT_SET(event, entering, true);
        return read_function(parse);
    }
    if (scan_literal(scan, TEXT_LEAVE))
        return read_function(parse);

    event->type = EVENT_SYSCALL;
    if (!text_read_word(parse, &word)) {
        *scan = start;
        return read_call(parse);
    }
    if (scan_peek(scan) == '(') {
        EVENT_SET(event, name, record_keep_text(parse->record, word));
        return read_call_rest(parse);
    }

    int type = value_named(&event_type_names, word.at, scan_left(&word));
    if (type <= EVENT_SYSCALL)
        return false;
    event->type = (enum event_type)type;
    if (type == EVENT_PENDING || type == EVENT_BLOCKED)
        return scan_char(scan, ' ') && read_call(parse);
    if (type == EVENT_DNS)
        return scan_char(scan, ' ') && read_lookup(parse);
    if (type == EVENT_FUNC)
        return scan_char(scan, ' ') && read_function(parse);
    return read_connection(parse);
}

static bool read_duration(struct text_parse *parse)
{
    if (!scan_literal(&parse->scan, " <"))
        return true;
    EVENT_MARK(parse->event, dur_us);
    return number_read_seconds(&parse->scan, &parse->event->dur_us);
}

/* Zeros that were surely known. Any others might have been unknown, and so stay absent. */
static void imply_zeros(struct event *event)
{
    struct tcp_values *tcp = &event->tcp;

    if (event->type == EVENT_CONNECTED)
        EVENT_MARK(event, failed);
    if (event->type == EVENT_DNS)
        EVENT_MARK(event, retries);
    if (event->type == EVENT_EXCHANGE)
        event_mark_exchange_parts(event);
    if (TCP_HAS(tcp, rtt_us))
        tcp->present |= TCP_BIT(TCP_FIELD_fresh);
    if (!TCP_HAS(tcp, cwnd))
        return;
    tcp->present |=
        TCP_BIT(TCP_FIELD_retrans) | TCP_BIT(TCP_FIELD_unacked) | TCP_BIT(TCP_FIELD_notsent);
    if (event->type == EVENT_CONN)
        EVENT_MARK(event, retrans);
}

/* Puts back what the writer left out as implied. */
static void imply(struct event *event)
{
    struct tcp_values *tcp = &event->tcp;

    imply_call(event);
    if (!EVENT_HAS(event, bytes) && ret_implies_bytes(event))
        EVENT_SET(event, bytes, event->ret);
    if (event->type == EVENT_FUNC && EVENT_HAS(event, dur_us) && !EVENT_HAS(event, self_us))
        EVENT_SET(event, self_us, event->dur_us);
    if (event->type == EVENT_FUNC && !EVENT_HAS(event, depth))
        EVENT_SET(event, depth, 0);

    if (tcp->present == 0)
        return;
    if (!TCP_HAS(tcp, state))
        TCP_SET(tcp, state, STATE_ESTABLISHED);
    if (tcp->state == 0)
        tcp->present &= ~TCP_BIT(TCP_FIELD_state);
    if (EVENT_HAS(event, min_rtt_us) && !TCP_HAS(tcp, min_rtt_us))
        TCP_SET(tcp, min_rtt_us, event->min_rtt_us);
    if (EVENT_HAS(event, retrans) && !TCP_HAS(tcp, retrans))
        TCP_SET(tcp, retrans, event->retrans);
}

/* A service's own log may also start with the time, and go on "lost connection". */
static bool is_plausible(const struct event *event)
{
    if (event->type == EVENT_LOST || event->type == EVENT_SYMPTOM)
        return EVENT_HAS(event, count);
    if (event->type == EVENT_BLOCKED && EVENT_HAS(event, name))
        return true;
    return EVENT_HAS(event, proto) || EVENT_HAS(event, conn) || EVENT_HAS(event, ret) ||
           EVENT_HAS(event, fd) || EVENT_HAS(event, dur_us) || EVENT_HAS(event, qtype) ||
           event->entering || event->tcp.present != 0 ||
           (event->type == EVENT_FUNC && EVENT_HAS(event, comm));
}

static bool read_who_and_subject(struct text_parse *parse)
{
    parse->head = head_of(parse->scan);
    if (heads_recall(&parse->reader->heads, parse->head, parse->record)) {
        parse->scan.at = parse->head.end;
        return read_call_tail(parse);
    }
    if (!read_who(parse))
        return false;
    while (scan_literal(&parse->scan, TEXT_INDENT))
        EVENT_SET(parse->event, depth, parse->event->depth + 1);
    if (!read_subject(parse))
        return false;

    /* A connection's symptom is of no one thread, so its lone pid is not the main thread's id. */
    struct event *event = parse->event;
    if (event->type == EVENT_SYMPTOM && !EVENT_HAS(event, comm) && event->tid == event->pid) {
        EVENT_UNMARK(event, tid);
        event->tid = 0;
    }
    return true;
}

static bool read_time(struct scan *scan, int64_t *time_us)
{
    if (!starts_with_time(*scan))
        return false;

    int64_t hours = number_of_digits(scan->at, 2);
    int64_t minutes = number_of_digits(scan->at + strlen("00:"), 2);
    int64_t seconds = number_of_digits(scan->at + strlen("00:00:"), 2);
    *time_us = ((hours * 60 + minutes) * 60 + seconds) * US_PER_SECOND +
               number_of_digits(scan->at + strlen("00:00:00."), 6);
    scan->at += strlen(TEXT_TIME_SHAPE);
    return hours < 24 && minutes < 60 && seconds < 60;
}

static bool read_timed_line(struct text_parse *parse)
{
    struct event *event = parse->event;
    struct scan *scan = &parse->scan;

    if (!read_time(scan, &event->ts_us) || !read_who_and_subject(parse) || !read_duration(parse) ||
        !text_read_pairs(parse))
        return false;
    imply(event);
    imply_zeros(event);
    return is_plausible(event);
}

static enum line_kind read_dated_line(struct text_parse *parse)
{
    struct event *event = parse->event;
    struct scan *scan = &parse->scan;
    enum line_kind kind = LINE_RECORD;
    int64_t offset_s = 0;

    if (scan_literal(scan, "version=")) {
        event->type = EVENT_START;
        if (READ_FIELD(parse, version) && event->version > TRACE_FORMAT_VERSION)
            return LINE_NEWER;
        if (!scan_literal(scan, " start="))
            return LINE_OTHER;
    } else if (scan_literal(scan, "stop=")) {
        event->type = EVENT_STOP;
    } else if (scan_literal(scan, "date=")) {
        event->type = EVENT_TICK;
        kind = LINE_DATE;
    } else {
        return LINE_OTHER;
    }

    if (!scan_date_time(scan, &event->ts_us) || !scan_utc_offset(scan, &offset_s) ||
        !text_read_pairs(parse))
        return LINE_OTHER;
    event->ts_us -= offset_s * US_PER_SECOND;
    EVENT_SET(event, utc_offset_s, offset_s);
    return kind;
}

enum line_kind text_read_line(struct text_reader *reader, struct scan line, struct record *record)
{
    struct text_parse parse = {reader, record, &record->event, .scan = line};
    enum line_kind kind = LINE_OTHER;

    record_clear(record);
    reader->frames_wanted = 0;
    reader->has_date = scan_literal(&parse.scan, TEXT_MARK);
    if (reader->has_date)
        kind = read_dated_line(&parse);
    else if (read_timed_line(&parse))
        kind = LINE_RECORD;
    return kind == LINE_NEWER || event_is_sound(&record->event) ? kind : LINE_OTHER;
}

static bool read_frame_word(struct text_parse *parse, const char **text)
{
    struct scan word;

    if (scan_char(&parse->scan, '?'))
        return true;
    if (!text_read_word(parse, &word))
        return false;
    *text = record_keep_text(parse->record, word);
    return true;
}

static bool read_source_line(struct text_parse *parse, struct frame *frame)
{
    struct scan *scan = &parse->scan;
    const char *line_end = scan->end;
    struct scan bare = *scan;
    struct scan word;

    /* A bare file name would take in the number: it ends at the word's last colon. */
    if (is_word_char(scan_peek(scan)) && scan_until(&bare, ' ', &word)) {
        const char *colon = memrchr(word.at, ':', scan_left(&word));
        scan->end = colon ? colon : line_end;
    }
    bool has_file = read_frame_word(parse, &frame->file);
    scan->end = line_end;
    return has_file && scan_char(scan, ':') && scan_int(scan, &frame->line);
}

bool text_read_frame(struct text_reader *reader, struct scan line, struct record *record)
{
    struct text_parse parse = {reader, record, &record->event, .scan = line};
    struct scan *scan = &parse.scan;
    struct frame frame = {0};
    uint32_t digit = 0;

    /* Lines come without the space that starts the mark. */
    if (!scan_literal(scan, &TEXT_FRAME_MARK[1]) || !read_frame_word(&parse, &frame.symbol) ||
        (scan_literal(scan, " at ") && !read_source_line(&parse, &frame)) ||
        (scan_literal(scan, " in ") && !read_frame_word(&parse, &frame.object)) ||
        !scan_literal(scan, " [0x"))
        return false;
    while (scan_hex(scan, 1, &digit))
        frame.offset = frame.offset << 4 | digit;
    if (!scan_equals(*scan, "]"))
        return false;
    *record_add_frame(record) = frame;
    return true;
}
