#include "trace/text/tcp_pairs.h"

#include "trace/text/colours.h"
#include "trace/text/syntax.h"
#include "trace/text/values.h"

/* With `mark` between the space and the key. */
static NEVER_INLINE char *put_marked(struct buffer *out, char *at, const char *mark,
                                     const struct tcp_values *tcp, enum tcp_field_id id)
{
    const struct text_key *key = &tcp_keys[id];

    at = bytes_put(bytes_put(at, " "), mark);
    at = bytes_copy(at, key->text + 1, key->length - 1U);
    return text_put_assignment(out, at, key, &tcp_fields[id], tcp);
}

/* The loop is unrolled, so that each field's key, kind and place are constants. */
static INLINES_ITS_CALLS char *put_each(struct buffer *out, char *at, const struct writer *writer,
                                        const struct tcp_values *tcp, tcp_bits set)
{
#pragma GCC unroll 128
    for (enum tcp_field_id id = 0; id < TCP_FIELD_COUNT; id++) {
        bool is_absent = !(set & TCP_BIT(id));

        if (is_absent && set < TCP_BIT(id))
            break;
        if (is_absent || (text_value_is_zero(&tcp_keys[id], tcp) && !writer->zeros))
            continue;
        if (id == TCP_FIELD_rtt_us && writer->colour)
            at = bytes_put(put_marked(out, at, CYAN, tcp, id), PLAIN);
        else
            at = text_put_pair(out, at, &tcp_keys[id], &tcp_fields[id], tcp);
    }
    return at;
}

char *text_put_tcp_pairs(struct buffer *out, char *at, const struct writer *writer,
                         const struct event *event)
{
    const struct tcp_values *tcp = &event->tcp;
    tcp_bits left = tcp->present & ~TCP_BIT(TCP_FIELD_state);

    if (tcp->state != STATE_ESTABLISHED || tcp->rtt_us == 0 || writer->zeros)
        at = put_marked(out, at, "", tcp, TCP_FIELD_state);
    if (event->type == EVENT_CONN) {
        left &= ~(TCP_BIT(TCP_FIELD_min_rtt_us) | TCP_BIT(TCP_FIELD_retrans));
        if (tcp->min_rtt_us != event->min_rtt_us)
            at = put_marked(out, at, TEXT_TCP_PREFIX, tcp, TCP_FIELD_min_rtt_us);
        if (tcp->retrans != event->retrans)
            at = put_marked(out, at, TEXT_TCP_PREFIX, tcp, TCP_FIELD_retrans);
    }
    return put_each(out, at, writer, tcp, left);
}
