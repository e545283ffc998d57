/* Every number that decides a finding. doc/findings.md gives the rules that use them. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>

#define MS(count) ((count)*US_PER_MS)

/* The kernel's "time since" values count in ticks of up to this length. */
#define KERNEL_TICK_US MS(10)

/* Telling requests and replies from other traffic. */
#define OVERLAP_TIMES 3
#define OVERLAP_PERCENT 25
#define PREAMBLE_BYTES 4096 /* headers or TLS tickets, sent before the real reply is ready */
#define HELLO_BYTES 150     /* no TLS ClientHello is shorter */
#define HELLO_EXCHANGES 3   /* a TLS handshake, and HTTP/2's settings */
#define BULK_BYTES 65536

/* A stop costs the target up to this multiple of the time that tcptrace spends on it. */
#define TRACER_MARGIN 2
#define TRACER_STOPS_PER_CALL 16 /* any more are the program's start-up or its files */

#define DISTANT_RTT_US MS(50)
#define DISTANT_ROUND_TRIPS 5

#define LOSS_SEGMENTS 50
#define LOSS_RESENT 3
#define LOSS_OUT_OF_ORDER 10
#define LOSS_PERCENT 1
#define LOSS_WINDOW_US MS(250)
#define LOSS_WINDOW_PERCENT 10   /* held back for this much, a sender resends on a clean link */
#define LOSS_OPENING_BYTES 16384 /* a first request, which a full accept queue makes it resend */

/* slow-peer and slow-self */
#define SLOW_US MS(20)
#define SLOW_TIMES 3
#define SLOW_PERCENT 50

#define DNS_SLOW_US MS(100)
#define DNS_RETRIES 2 /* one may be only the change to TCP */

#define QUEUE_WAIT_US MS(50)
#define QUEUE_TIMES 3
#define QUEUE_PERCENT 1
#define QUEUE_DROPS 3 /* a listener drops the odd packet without being full */

#define SYN_RESENT_US MS(200) /* no timeout is shorter, so a quicker handshake resent only data */

#define OPENING_RESENDS 2 /* of a first request; one is ordinary loss */
#define OPENING_TIMES 2

/* Something limits every transfer, but from this rate on (25 MB/s) it is not a fault. */
#define FAST_BYTES_PER_US 25

#define WINDOW_US MS(500)
#define WINDOW_PERCENT 50
#define WINDOW_PERCENT_IF_NARROW 10
#define WINDOW_NARROW_PERCENT 50

#define BUFFER_US MS(200)
#define BUFFER_PERCENT 20
#define BUFFER_BLOCKED_US MS(1)
#define BUFFER_BLOCKED_PERCENT 50

#define NAGLE_HELD_US MS(30)
#define NAGLE_TIMES 5

#define CHURN_CONNECTIONS 20
#define CHURN_PERCENT 50

#define GIVEN_UP_US MS(900) /* a connect dropped sooner may just have lost a race with another */

#define LEAK_US MS(1000)
#define LEAK_SOCKETS 5

static inline bool reaches_percent(int64_t part, int percent, int64_t whole)
{
    return part * 100 >= whole * percent;
}
