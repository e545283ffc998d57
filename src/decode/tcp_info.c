#include "decode/tcp_info.h"

struct source {
    uint8_t offset;
    uint8_t size; /* 0 if the kernel has no such field */
    uint8_t shift;
    uint8_t bits; /* 0 for all of them */
    uint16_t scale;
};

#define U8(offset) offset, 1, 0, 0, 1
#define U16(offset) offset, 2, 0, 0, 1
#define U32(offset) offset, 4, 0, 0, 1
#define U64(offset) offset, 8, 0, 0, 1
#define MS32(offset) offset, 4, 0, 0, 1000
#define BITS(offset, shift, bits) offset, 1, shift, bits, 1
#define DERIVED 0, 0, 0, 0, 0

static const struct {
    enum tcp_detail detail;
    struct source source;
} layout[TCP_FIELD_COUNT] = {
#define TCP_FIELD(member, kind, detail, source, help) {DETAIL_##detail, {source}},
#include "event/tcp_fields.def"
};

#define NO_MIN_RTT INT64_C(0xffffffff)
#define NO_SSTHRESH INT64_C(0x7fffffff)

/* Copies of a constant size are single loads. */
static uint64_t load(const uint8_t *bytes, size_t size)
{
    uint16_t short_value = 0;
    uint32_t value = 0;
    uint64_t long_value = 0;

    switch (size) {
    case sizeof value:
        memcpy(&value, bytes, sizeof value);
        return value;
    case sizeof long_value:
        memcpy(&long_value, bytes, sizeof long_value);
        return long_value;
    case sizeof short_value:
        memcpy(&short_value, bytes, sizeof short_value);
        return short_value;
    default:
        return *bytes;
    }
}

int64_t tcp_info_field(const struct raw_tcp_info *raw, enum tcp_field_id id, int64_t otherwise)
{
    const struct source *source = &layout[id].source;

    if (source->size == 0 || source->offset + source->size > MIN(raw->length, TCP_INFO_ROOM))
        return otherwise;
    uint64_t value = load(raw->bytes + source->offset, source->size);
    if (source->bits)
        value = value >> source->shift & ((1U << source->bits) - 1);
    /* All ones is how the kernel says "no limit" in a 64-bit field. */
    return value > INT64_MAX ? otherwise : (int64_t)value * source->scale;
}

static bool is_meaningful(enum tcp_field_id id, int64_t value, bool shook_hands)
{
    switch (id) {
    case TCP_FIELD_state:
        return name_of(&tcp_state_names, (int)value) != NULL;
    case TCP_FIELD_min_rtt_us:
        return shook_hands && value != NO_MIN_RTT;
    case TCP_FIELD_ssthresh:
        return value != NO_SSTHRESH;
    case TCP_FIELD_rcv_rtt_us:
        return value != 0;
    case TCP_FIELD_rtt_us:
    case TCP_FIELD_rttvar_us:
    case TCP_FIELD_last_data_sent_us:
    case TCP_FIELD_last_data_recv_us:
    case TCP_FIELD_last_ack_recv_us:
        return shook_hands;
    default:
        return true;
    }
}

static void store(struct tcp_values *values, enum tcp_field_id id, int64_t value)
{
    if (id == TCP_FIELD_state)
        values->state = (enum tcp_state)value;
    else if (id == TCP_FIELD_fresh)
        values->fresh = value != 0;
    else
        memcpy((char *)values + tcp_fields[id].offset, &value, sizeof value);
}

void tcp_info_decode(const struct raw_tcp_info *raw, unsigned details, struct tcp_values *values)
{
    bool shook_hands = tcp_info_field(raw, TCP_FIELD_rtt_us, 0) != 0;

    /* The table is in order of detail, and most records want only its first few rows. */
    for (enum tcp_field_id id = 0; id < TCP_FIELD_COUNT && layout[id].detail <= details; id++) {
        if (!(layout[id].detail & details))
            continue;
        int64_t value = tcp_info_field(raw, id, -1);
        if (value < 0 || !is_meaningful(id, value, shook_hands))
            continue;
        store(values, id, value);
        values->present |= FIELD_BIT(id);
    }
    /* A dead connection has nothing queued, whatever its sequence numbers were left at. */
    if (values->state == STATE_CLOSE)
        values->notsent = 0;
}

void tcp_values_forget(struct tcp_values *values, enum tcp_field_id id)
{
    store(values, id, 0);
    values->present &= ~FIELD_BIT(id);
}
