/*
 * A connection's last tcp_info, in half the room: the fields that records have without -v, and the
 * few more that the tracker goes by. A zeroed struct has no field.
 */
#pragma once

#include "decode/tcp_info.h"

/* Each type is as wide as the field is in the kernel. */
/* clang-format off */
#define KEPT_FIELDS(KEEP)                                                                         \
    KEEP(uint64_t, bytes_acked) KEEP(uint64_t, bytes_received) KEEP(uint64_t, bytes_sent)         \
    KEEP(uint64_t, bytes_retrans) KEEP(uint64_t, busy_time_us) KEEP(uint64_t, rwnd_limited_us)    \
    KEEP(uint64_t, sndbuf_limited_us)                                                             \
    KEEP(uint32_t, mss) KEEP(uint32_t, unacked) KEEP(uint32_t, last_data_sent_us)                 \
    KEEP(uint32_t, last_data_recv_us) KEEP(uint32_t, last_ack_recv_us)                            \
    KEEP(uint32_t, rcv_ssthresh) KEEP(uint32_t, rtt_us) KEEP(uint32_t, rttvar_us)                 \
    KEEP(uint32_t, cwnd) KEEP(uint32_t, retrans) KEEP(uint32_t, segs_in) KEEP(uint32_t, notsent)  \
    KEEP(uint32_t, min_rtt_us) KEEP(uint32_t, data_segs_in) KEEP(uint32_t, data_segs_out)         \
    KEEP(uint32_t, dsack_dups) KEEP(uint32_t, rcv_ooopack) KEEP(uint32_t, snd_wnd)                \
    KEEP(uint8_t, state) KEEP(uint8_t, retransmits)
/* clang-format on */

/* Without padding at its end, where its holder keeps small members. */
struct __attribute__((packed, aligned(2))) kept_info {
    tcp_bits present;
#define KEEP(type, member) type member;
    KEPT_FIELDS(KEEP) /* in the kernel's units */
#undef KEEP
};

void kept_info_take(struct kept_info *kept, const struct raw_tcp_info *raw);

/* As tcp_info_decode(), for any details but DETAIL_VERBOSE. */
void kept_info_decode(const struct kept_info *kept, unsigned details, struct tcp_values *values);

/* As tcp_info_field(). */
#define KEPT_FIELD(kept, member, otherwise) \
    kept_info_scale(kept, TCP_FIELD_##member, (kept)->member, otherwise)

static ALWAYS_INLINE int64_t kept_info_scale(const struct kept_info *kept, enum tcp_field_id id,
                                             uint64_t value, int64_t otherwise)
{
    if (!(kept->present & TCP_BIT(id)) || value > INT64_MAX)
        return otherwise;
    return (int64_t)value * tcp_layout[id].source.scale;
}
