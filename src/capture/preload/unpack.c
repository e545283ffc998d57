#include "capture/preload/unpack.h"

#include "base/clock.h"
#include "capture/preload/program.h"

#define MAX_ERRNO 4095
#define MAX_DURATION_US (US_PER_SECOND * 86400 * 3650)

/* What one sendmmsg can move. */
#define MAX_BYTES (INT64_C(1024) * INT32_MAX)

#define MAX_TOTAL (INT64_C(1) << 56)

#define IPV4_BYTES 4

static bool is_within(int64_t value, int64_t lowest, int64_t highest)
{
    return value >= lowest && value <= highest;
}

/* Any other byte must not even be loaded as a bool. */
static bool is_bool(const bool *flag)
{
    return *(const uint8_t *)flag <= 1;
}

static bool is_address(const struct ip_address *address)
{
    static const uint8_t zeros[sizeof address->bytes];
    size_t used = address->version == IP_V4 ? IPV4_BYTES : 0;

    return address->version == IP_V6 ||
           ((address->version == IP_V4 || address->version == IP_NONE) &&
            memcmp(address->bytes + used, zeros, sizeof zeros - used) == 0);
}

static bool is_endpoint(const struct endpoint *endpoint)
{
    return is_address(&endpoint->address) &&
           (endpoint->address.version != IP_NONE || endpoint->port == 0);
}

static bool split_parts(struct bytes bytes, struct bytes parts[PART_TYPE_COUNT])
{
    for (size_t at = sizeof(struct ring_header); at < bytes.length;) {
        struct part_label label;
        if (bytes.length - at < sizeof label)
            return false;
        memcpy(&label, bytes.data + at, sizeof label);
        at += sizeof label;
        if (label.type >= PART_TYPE_COUNT || label.length > bytes.length - at)
            return false;
        parts[label.type] = (struct bytes){bytes.data + at, label.length};
        at += label.length;
    }
    return true;
}

/* An absent part leaves zeros. */
static bool copy_part(void *to, size_t size, struct bytes part)
{
    if (part.data && part.length == size)
        memcpy(to, part.data, size);
    else
        memset(to, 0, size);
    return part.length == size || part.length == 0;
}

static bool copy_array(void *to, size_t room, size_t item_size, struct bytes part, size_t *count)
{
    *count = part.length / item_size;
    return part.length <= room && part.length % item_size == 0 && copy_part(to, part.length, part);
}

static bool unpack_facts(struct socket_facts *facts, struct bytes part)
{
    *facts = (struct socket_facts){0};
    if (!copy_part(facts, part.length == BRIEF_FACTS ? BRIEF_FACTS : sizeof *facts, part))
        return false;
    facts->interface = 0;
    facts->peer_inode = 0;
    return facts->support == SUPPORT_SHOWN && is_within(facts->proto, 0, PROTO_UNIX) &&
           is_within(facts->type, 0, SOCKTYPE_SEQPACKET) &&
           (facts->version == IP_NONE || facts->version == IP_V4 || facts->version == IP_V6) &&
           is_bool(&facts->listening) && is_endpoint(&facts->local) &&
           is_endpoint(&facts->remote) && facts->path.length <= UNIX_NAME_MAX;
}

/* The report adds these up. */
static bool has_possible_totals(const struct raw_tcp_info *info)
{
    static const enum tcp_field_id totals[] = {
        TCP_FIELD_bytes_acked,     TCP_FIELD_bytes_received,    TCP_FIELD_busy_time_us,
        TCP_FIELD_rwnd_limited_us, TCP_FIELD_sndbuf_limited_us,
    };

#pragma GCC unroll 8
    for (size_t i = 0; i < COUNT_OF(totals); i++) {
        if (tcp_info_field(info, totals[i], 0) > MAX_TOTAL)
            return false;
    }
    return true;
}

static bool unpack_reading(struct reading *reading, struct bytes part)
{
    return copy_part(reading, sizeof *reading, part) &&
           is_within(reading->outcome, 0, READING_TAKEN) &&
           is_within(reading->nodelay, 0, TRI_YES) &&
           is_within(reading->defers_accept, 0, TRI_YES) && is_bool(&reading->has_drops) &&
           reading->info.length <= TCP_INFO_ROOM && has_possible_totals(&reading->info);
}

static bool unpack_bytes(struct ring_message *message, const struct bytes parts[],
                         size_t payload_length)
{
    struct socket_call *call = &message->call;
    struct bytes bytes = parts[PART_BYTES];
    size_t used = payload_length;

    if (used > bytes.length ||
        !copy_array(message->messages, sizeof message->messages, sizeof *message->messages,
                    parts[PART_MESSAGES], &call->message_count))
        return false;
    call->payload = (struct bytes){bytes.data, payload_length};
    call->messages = message->messages;
    for (struct call_message *moved = message->messages;
         moved < message->messages + call->message_count; moved++) {
        if (!is_endpoint(&moved->peer) || moved->data.length > bytes.length - used)
            return false;
        moved->data.data = bytes.data ? bytes.data + used : (const uint8_t *)"";
        used += moved->data.length;
    }
    return true;
}

static bool name_call(struct ring_message *message, unsigned id, unsigned class, int fd)
{
    struct socket_call *call = &message->call;

    call->who = &message->who;
    call->id = id;
    call->class = class;
    call->fd = fd;
    call->listener = 0;
    call->stack = (struct stack){0};
    return is_within(id, CALL_UNKNOWN + 1, CALL_COUNT - 1) && class <= CLASS_SETUP &&
           call_has_class(call->id, call->class) && fd >= -1;
}

static bool unpack_call(struct ring_message *message, const struct bytes parts[])
{
    struct socket_call *call = &message->call;
    struct call_details *details = &call->details;
    struct ring_call sent;

    if (!copy_part(&sent, sizeof sent, parts[PART_CALL]) ||
        !name_call(message, sent.id, sent.class, sent.fd) ||
        !copy_part(&details->name, sizeof details->name, parts[PART_NAME]) ||
        !copy_part(&details->option, sizeof details->option, parts[PART_OPTION]))
        return false;
    message->duration_us = sent.duration_us;
    call->result = sent.result;
    call->defers_accept = sent.defers_accept;
    details->size = sent.size > MAX_TOTAL ? UNKNOWN_SIZE : sent.size;
    details->bytes = sent.bytes;
    details->flags = sent.flags;
    details->how = sent.how;
    return is_within(sent.duration_us, 0, MAX_DURATION_US) &&
           is_within(sent.result, -MAX_ERRNO, INT32_MAX) && sent.size >= UNKNOWN_SIZE &&
           is_within(sent.bytes, UNKNOWN_SIZE, MAX_BYTES) && sent.defers_accept <= TRI_YES &&
           is_bool(&details->name.unspecified) && is_endpoint(&details->name.endpoint) &&
           details->name.path.length <= UNIX_NAME_MAX && is_bool(&details->option.has_value) &&
           unpack_bytes(message, parts, sent.payload_length);
}

static bool unpack_lookup(struct ring_message *message, const struct bytes parts[])
{
    struct ring_lookup lookup;

    if (!copy_part(&lookup, sizeof lookup, parts[PART_LOOKUP]) ||
        !copy_array(message->addresses, sizeof message->addresses, sizeof *message->addresses,
                    parts[PART_ADDRESSES], &message->address_count))
        return false;
    for (size_t i = 0; i < message->address_count; i++) {
        if (!is_address(&message->addresses[i]) || message->addresses[i].version == IP_NONE)
            return false;
    }
    lookup.function[sizeof lookup.function - 1] = '\0';
    message->function = resolver_function_named(lookup.function);
    text_from_bytes(message->result, sizeof message->result, lookup.result,
                    strnlen(lookup.result, sizeof lookup.result));
    message->failed = lookup.failed != 0;
    message->duration_us = lookup.duration_us;
    return message->function && message->result[0] &&
           is_within(lookup.duration_us, 0, MAX_DURATION_US);
}

static bool unpack_tls(struct tls_call *call, const struct bytes parts[])
{
    struct ring_tls sent;

    if (!copy_part(&sent, sizeof sent, parts[PART_TLS]))
        return false;
    *call = (struct tls_call){sent.session, sent.action, sent.has_returned != 0, sent.length,
                              parts[PART_BYTES]};
    return sent.action <= OPENSSL_FREE && call->data.length <= call->length;
}

static bool name_actor(struct ring_message *message, pid_t pid, pid_t tid, const char *comm)
{
    message->who.pid = pid;
    message->who.tid = tid;
    /* A run of messages from one thread is the common case. */
    if (strncmp(message->who.comm, comm, KERNEL_COMM_LENGTH + 1) != 0)
        text_from_bytes(message->who.comm, sizeof message->who.comm, comm,
                        strnlen(comm, KERNEL_COMM_LENGTH));
    return pid > 0 && tid > 0;
}

static bool unpack_socket_message(struct ring_message *message, const struct bytes parts[])
{
    const struct ring_header *head = &message->head;

    if (head->fd < 0 || head->inode == 0 || head->inode > INT64_MAX)
        return false;
    if (head->kind == RING_DROP || head->kind == RING_PASS)
        return true;
    return unpack_facts(&message->facts, parts[PART_FACTS]) &&
           unpack_reading(&message->call.reading, parts[PART_READING]) &&
           (head->kind != RING_CALL || unpack_call(message, parts));
}

bool ring_unpack(struct ring_message *message, struct bytes bytes)
{
    struct bytes parts[PART_TYPE_COUNT] = {0};
    struct ring_header *head = &message->head;

    if (bytes.length < sizeof *head || !split_parts(bytes, parts))
        return false;
    memcpy(head, bytes.data, sizeof *head);
    if (head->kind >= RING_KIND_COUNT || !is_within(head->time_us, 0, INT64_MAX / 2) ||
        head->other < 0 || !name_actor(message, head->pid, head->tid, head->comm))
        return false;
    if (head->kind == RING_TLS)
        return unpack_tls(&message->tls, parts);
    if (head->kind == RING_NO_SOCKET)
        return unpack_reading(&message->call.reading, (struct bytes){0}) &&
               unpack_call(message, parts);
    if (head->kind >= RING_HOLD)
        return unpack_socket_message(message, parts);

    struct bytes text = parts[PART_TEXT];
    text_from_bytes(message->text, sizeof message->text,
                    text.data ? text.data : (const uint8_t *)"",
                    MIN(text.length, RESOLVER_NAME_MAX));
    if (head->kind == RING_UNSEEN)
        return is_within(head->other, OBSTACLE_NONE + 1, OBSTACLE_COUNT - 1);
    return head->kind != RING_LOOKUP || unpack_lookup(message, parts);
}

bool ring_unpack_in_progress(struct ring_message *message, const struct call_in_progress *call)
{
    message->call = (struct socket_call){0};
    return name_actor(message, call->pid, call->tid, call->comm) && call->fd >= 0 &&
           name_call(message, call->id, call->class, call->fd);
}
