#include "trace/text/writer.h"

#include "base/text.h"
#include "event/calls.h"
#include "trace/text/colours.h"
#include "trace/text/phrases.h"
#include "trace/text/syntax.h"
#include "trace/text/tcp_pairs.h"
#include "trace/text/values.h"

#include <errno.h>

/* Deeper calls are marked with depth= instead. */
#define MAX_INDENT 32

static const struct text_label call_labels[CALL_COUNT] = {
#define CALL(name, ...) [CALL_##name] = TEXT_LABEL(#name),
#include "event/calls.def"
#undef CALL
};

struct line {
    struct writer *writer;
    const struct event *event;
    struct buffer *out;
    struct field_set left; /* fields yet to be written */
    struct field_set
        forced; /* those to write even if zero or absent, as a reader would imply otherwise */
};

/* Whether the field is still to be written; if so, the caller now writes it. */
#define TAKE(line, member) take(line, FIELD_##member)

static bool take(struct line *line, enum field_id id)
{
    bool is_left = field_set_has(&line->left, id);

    field_set_remove(&line->left, id);
    return is_left;
}

static bool take_both(struct line *line, enum field_id first, enum field_id second)
{
    return field_set_has(&line->left, second) && take(line, first) && take(line, second);
}

static void force(struct line *line, enum field_id id)
{
    field_set_add(&line->left, id);
    field_set_add(&line->forced, id);
}

/* Whether the field is worth a place on the line even when zero. */
static bool is_always_shown(enum field_id id)
{
    return id == FIELD_pid || id == FIELD_tid || id == FIELD_fd || id == FIELD_ret ||
           id == FIELD_dur_us || id == FIELD_lport || id == FIELD_rport || id == FIELD_tx_bytes ||
           id == FIELD_rx_bytes || id == FIELD_value;
}

static char *paint(const struct line *line, char *at, const char *colour)
{
    return RARELY(line->writer->colour) ? bytes_put(at, colour) : at;
}

static char *put_painted(const struct line *line, char *at, const char *colour, const char *word)
{
    at = text_put_word(line->out, paint(line, at, colour), word);
    return paint(line, at, PLAIN);
}

static bool needs_date(const struct writer *writer, int64_t ts_us, int64_t time_us)
{
    int64_t previous_time_us = writer->previous_us - (ts_us - time_us);
    bool is_same_day = previous_time_us >= 0 && previous_time_us < US_PER_DAY;

    return !is_same_day ||
           implied_ts_us(writer->previous_us, time_us, writer->utc_offset_s) != ts_us;
}

static bool is_within(const struct written_second *second, int64_t ts_us)
{
    return (uint64_t)ts_us - (uint64_t)second->from_us < (uint64_t)second->length_us;
}

static NEVER_INLINE void enter_second(struct writer *writer, int64_t ts_us, struct buffer *out)
{
    int64_t time_us = time_of_day_us(ts_us, writer->utc_offset_s);

    if (needs_date(writer, ts_us, time_us)) {
        buffer_add_string(out, TEXT_MARK "date=");
        timestamp_format(out, ts_us, writer->utc_offset_s);
        buffer_add_char(out, '\n');
    }
    writer->second.from_us = ts_us - time_us % US_PER_SECOND;
    writer->second.length_us = US_PER_SECOND;
    timestamp_put_second(writer->second.text, time_us);
}

/* Writes the time, after a line with the date if a reader needs one. Returns the first cursor. */
static char *begin_line(const struct line *line)
{
    struct writer *writer = line->writer;
    const struct written_second *second = &writer->second;
    int64_t ts_us = line->event->ts_us;

    /* A line in the same second as the last needs no date. */
    if (!is_within(second, ts_us) || !is_within(second, writer->previous_us))
        enter_second(writer, ts_us, line->out);

    char *at = paint(line, text_cursor(line->out), FAINT);
    at = mempcpy(at, second->text, sizeof second->text);
    at = digits_put_short(bytes_put(at, "."), (uint32_t)(ts_us - second->from_us), 6);
    return bytes_put(paint(line, at, PLAIN), " ");
}

static char *put_ids(char *at, const struct event *event)
{
    at = text_put_int(at, event->pid);
    if (EVENT_HAS(event, tid) && event->tid != event->pid)
        at = text_put_int(bytes_put(at, "/"), event->tid);
    return at;
}

static NEVER_INLINE char *spell_thread(struct phrases *phrases, const struct event *event,
                                       struct buffer *out, char *at)
{
    size_t start = (size_t)(at - out->data);

    buffer_end_at(out, bytes_put(put_ids(at, event), "<"));
    text_add_escaped(out, event->comm, strlen(event->comm), "<>");
    at = bytes_put(text_cursor(out), "> ");
    if (phrases)
        phrases_keep_thread(phrases, event, out->data + start, at);
    return at;
}

static char *put_who(struct line *line, char *at)
{
    const struct event *event = line->event;

    if (!TAKE(line, pid))
        return at;

    struct phrases *phrases = TAKE(line, tid) ? line->writer->phrases : NULL;
    if (!TAKE(line, comm))
        return bytes_put(put_ids(at, event), " ");

    char *end = phrases ? phrases_recall_thread(phrases, event, at) : NULL;
    return end ? end : spell_thread(phrases, event, line->out, at);
}

static char *put_indent(struct line *line, char *at)
{
    int64_t depth = line->event->depth;

    if (!EVENT_HAS(line->event, depth) || depth < 0 ||
        (!line->writer->flow && line->event->type != EVENT_EXCHANGE))
        return at;
    for (int64_t level = 0; level < MIN(depth, MAX_INDENT); level++)
        at = bytes_put(at, TEXT_INDENT);
    if (depth <= MAX_INDENT)
        TAKE(line, depth);
    return at;
}

static char *put_unix_ends(struct line *line, char *at)
{
    const struct event *event = line->event;

    if (TAKE(line, inode))
        at = text_put_int(at, event->inode);
    if (TAKE(line, peer_inode))
        at = text_put_int(bytes_put(at, "->"), event->peer_inode);
    if (!TAKE(line, path))
        return at;

    const char *path = event->path;
    *at++ = ',';
    if (*path == '@')
        *at++ = *path++;
    return text_put_quoted(line->out, at, path, strlen(path));
}

static char *put_ip_ends(struct line *line, char *at)
{
    const struct event *event = line->event;
    bool local = take_both(line, FIELD_laddr, FIELD_lport);
    bool remote = take_both(line, FIELD_raddr, FIELD_rport);

    if (local)
        at = endpoint_put(at, &event->laddr, (uint16_t)event->lport);
    if (remote)
        at = endpoint_put(bytes_put(at, "->"), &event->raddr, (uint16_t)event->rport);
    if (!local && !remote && TAKE(line, inode))
        at = text_put_int(at, event->inode);
    return at;
}

static char *spell_socket(struct line *line, char *at)
{
    const struct event *event = line->event;

    at = text_put_label(at, &protocol_labels[event->proto]);
    if (event->proto == PROTO_UNIX && event->socktype == SOCKTYPE_STREAM && TAKE(line, socktype))
        at = bytes_put(at, TEXT_STREAM_LABEL);
    else if (event->laddr.version == IP_V6 || event->raddr.version == IP_V6)
        at = bytes_put(at, "v6");
    at = bytes_put(at, ":[");
    at = event->proto == PROTO_UNIX ? put_unix_ends(line, at) : put_ip_ends(line, at);
    return bytes_put(at, "]");
}

static bool has_both_ip_ends(const struct event *event)
{
    return EVENT_HAS(event, laddr) && EVENT_HAS(event, lport) && EVENT_HAS(event, raddr) &&
           EVENT_HAS(event, rport) && event->proto != PROTO_UNIX;
}

static char *put_socket(struct line *line, char *at)
{
    struct phrases *phrases = has_both_ip_ends(line->event) ? line->writer->phrases : NULL;
    char *end = phrases ? phrases_recall_socket(phrases, line->event, at) : NULL;

    if (!end) {
        end = spell_socket(line, at);
        if (phrases)
            phrases_keep_socket(phrases, line->event, at, end);
        return end;
    }
    TAKE(line, laddr);
    TAKE(line, lport);
    TAKE(line, raddr);
    TAKE(line, rport);
    return end;
}

/* Writes the socket as it follows a descriptor, if it has not been written. */
static char *put_bracketed_socket(struct line *line, char *at)
{
    return TAKE(line, proto) ? bytes_put(put_socket(line, bytes_put(at, "<")), ">") : at;
}

static char *put_arguments(struct line *line, char *at)
{
    const struct event *event = line->event;

    if (!TAKE(line, fd))
        return at;
    at = text_put_int(at, event->fd);
    /* A successful accept describes the socket that it returns. */
    if (event->op != CLASS_ACCEPT || !EVENT_HAS(event, ret) || event->ret < 0)
        at = put_bracketed_socket(line, at);
    if (TAKE(line, data)) {
        at = text_put_quoted(line->out, bytes_put(at, ", "), (const char *)event->data.data,
                             event->data.length);
        if ((int64_t)event->data.length < event->bytes)
            at = bytes_put(at, "...");
    }
    return TAKE(line, size) ? text_put_int(bytes_put(at, ", "), event->size) : at;
}

/* The option follows the descriptor if it cannot be taken for another argument. */
static char *put_option(struct line *line, char *at)
{
    const char *option = line->event->option;

    if (!option || !EVENT_HAS(line->event, fd) || *option < 'A' || *option > 'Z')
        return at;
    for (const char *next = option; *next; next++) {
        if (!is_word_char(*next))
            return at;
    }
    TAKE(line, option);
    return text_put_word(line->out, bytes_put(at, ", "), option);
}

static char *put_error(struct line *line, char *at)
{
    int error = line->event->error;
    const char *name = EVENT_HAS(line->event, error) ? name_of(&errno_names, error) : NULL;

    if (!name)
        return at;
    TAKE(line, error);
    return put_painted(line, bytes_put(at, " "),
                       error == EAGAIN || error == EINPROGRESS ? PLAIN : RED, name);
}

static char *put_result(struct line *line, char *at)
{
    const struct event *event = line->event;

    if (!TAKE(line, ret))
        return at;
    if (ret_implies_bytes(event)) {
        if (event->bytes == event->ret)
            TAKE(line, bytes);
        else
            force(line, FIELD_bytes);
    }
    at = text_put_int(bytes_put(at, " = "), event->ret);
    if (event->ret >= 0)
        at = put_bracketed_socket(line, at);
    return put_error(line, at);
}

static char *put_name(struct line *line, char *at)
{
    const struct event *event = line->event;

    if (!TAKE(line, name))
        return bytes_put(at, "?");
    at = paint(line, at, BOLD);
    if (event->name == call_table[event->call].name && event->call != CALL_UNKNOWN)
        at = text_put_label(at, &call_labels[event->call]);
    else
        at = text_put_word(line->out, at, event->name);
    return paint(line, at, PLAIN);
}

static char *put_call(struct line *line, char *at)
{
    const struct event *event = line->event;

    at = bytes_put(put_name(line, at), "(");
    /* An operation of io_uring may have a socket and no descriptor. */
    if (!EVENT_HAS(event, fd) && event->conn > 0)
        at = put_bracketed_socket(line, at);
    at = put_option(line, put_arguments(line, at));
    if (event->op == call_table[event->call].class)
        TAKE(line, op);
    return put_result(line, bytes_put(at, ")"));
}

static char *put_connection(struct line *line, char *at)
{
    if (TAKE(line, fd))
        return put_bracketed_socket(line, text_put_int(bytes_put(at, " "), line->event->fd));
    return TAKE(line, proto) ? put_socket(line, bytes_put(at, " ")) : at;
}

static char *put_lookup(struct line *line, char *at)
{
    const struct event *event = line->event;

    at = bytes_put(put_name(line, at), " ");
    at = TAKE(line, qtype) ? text_put_word(line->out, at, event->qtype) : bytes_put(at, "?");
    at = bytes_put(at, " = ");
    if (!TAKE(line, rcode))
        return bytes_put(at, "?");
    return put_painted(line, at, strcmp(event->rcode, "NOERROR") == 0 ? PLAIN : RED, event->rcode);
}

static char *put_function(struct line *line, char *at)
{
    const struct event *event = line->event;

    if (line->writer->flow)
        at = bytes_put(at, event->entering ? TEXT_ENTER : TEXT_LEAVE);
    else
        at = bytes_put(at, "func ");
    TAKE(line, entering);
    at = put_name(line, at);
    if (TAKE(line, arg)) {
        at = text_put_quoted(line->out, bytes_put(at, "("), event->arg, strlen(event->arg));
        at = bytes_put(at, ")");
    }
    if (TAKE(line, result))
        at = put_painted(line, bytes_put(at, " = "), event->failed ? RED : PLAIN, event->result);
    if (event->self_us == event->dur_us)
        TAKE(line, self_us);
    else
        force(line, FIELD_self_us);
    return at;
}

static char *put_keyword(const struct line *line, char *at, const char *colour)
{
    return put_painted(line, at, colour, name_of(&event_type_names, (int)line->event->type));
}

static char *put_subject(struct line *line, char *at)
{
    const struct event *event = line->event;
    enum event_type type = event->type;

    if (type == EVENT_PENDING || type == EVENT_BLOCKED)
        at = bytes_put(put_keyword(line, at, YELLOW), " ");
    if (type == EVENT_SYSCALL || type == EVENT_PENDING)
        return put_call(line, at);
    if (type == EVENT_BLOCKED)
        return bytes_put(put_arguments(line, bytes_put(put_name(line, at), "(")), ")");
    if (type == EVENT_FUNC)
        return put_function(line, at);
    if (type == EVENT_DNS)
        return put_lookup(line, bytes_put(at, "dns "));

    bool is_bad = type == EVENT_LOST || event->failed || event->outcome != OUTCOME_ANSWERED;
    return put_connection(line, put_keyword(line, at, is_bad ? RED : BOLD));
}

static char *put_duration(struct line *line, char *at)
{
    if (!TAKE(line, dur_us))
        return at;
    return bytes_put(text_put_seconds(bytes_put(at, " <"), line->event->dur_us), ">");
}

static char *put_pair(const struct line *line, char *at, enum field_id id)
{
    return text_put_pair(line->out, at, &event_keys[id], &event_fields[id], line->event);
}

static bool is_shown(const struct event *event, const struct field_set *forced, enum field_id id)
{
    return !text_value_is_zero(&event_keys[id], event) || is_always_shown(id) ||
           field_set_has(forced, id);
}

static char *put_pairs(struct line *line, char *at)
{
    /* Most lines have no pair beyond these, and unrolled they need no look at a table. */
#pragma GCC unroll 16
    for (enum field_id id = 0; id <= FIELD_conn; id++) {
        if (take(line, id) && is_shown(line->event, &line->forced, id))
            at = put_pair(line, at, id);
    }

    /* The sets are copied, as indexing those of `line` would keep all of it in memory. */
    struct field_set left = line->left;
    struct field_set forced = line->forced;
    FOR_EACH_FIELD (id, &left) {
        if (is_shown(line->event, &forced, id))
            at = put_pair(line, text_renew_room(line->out, at), id);
    }
    return at;
}

static void add_boundary(struct line *line)
{
    const struct event *event = line->event;
    struct buffer *out = line->out;
    char *at = bytes_put(paint(line, text_cursor(out), FAINT), TEXT_MARK);

    if (event->type == EVENT_START) {
        TAKE(line, version);
        TAKE(line, utc_offset_s);
        if (event->filters && !*event->filters)
            TAKE(line, filters);
        at = text_put_int(bytes_put(at, "version="), TRACE_FORMAT_VERSION);
    }
    buffer_end_at(out, bytes_put(at, event->type == EVENT_START ? " start=" : "stop="));
    timestamp_format(out, event->ts_us, line->writer->utc_offset_s);
    at = put_pairs(line, text_cursor(out));
    buffer_end_at(out, bytes_put(paint(line, at, PLAIN), "\n"));
}

/* With all inlined, `line` stays in registers: in memory, any byte written might change it. */
INLINES_ITS_CALLS void text_add_record(struct writer *writer, const struct event *event,
                                       struct buffer *out)
{
    struct line line = {writer, event, out, .left = event->present};

    /* The count of frames comes last, just above them. */
    TAKE(&line, stack);
    if (event->type == EVENT_START || event->type == EVENT_STOP) {
        add_boundary(&line);
        return;
    }

    char *at = begin_line(&line);
    at = put_who(&line, at);
    at = put_indent(&line, at);
    at = put_subject(&line, at);
    at = put_duration(&line, at);
    at = put_pairs(&line, at);
    if (event->tcp.present != 0)
        at = text_put_tcp_pairs(out, at, writer, event);
    if (event->stack.count > 0)
        at = put_pair(&line, text_renew_room(out, at), FIELD_stack);
    buffer_end_at(out, bytes_put(at, "\n"));
    for (size_t i = 0; i < event->stack.count; i++)
        text_add_frame(out, &event->stack.frames[i]);
}
