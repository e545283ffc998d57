#include "track/socket_set.h"

#include "base/clock.h"

#include <stdlib.h>

static const int64_t wait_us[WAIT_COUNT] = {
    [WAIT_FOR_HOLDER] = 3 * US_PER_SECOND,
    [WAIT_FOR_CALLS] = US_PER_SECOND,
};

struct waiting_socket {
    struct socket *socket;
    enum socket_wait reason;
    int64_t until_us;
    struct waiting_socket *prev, *next;
};

static bool waits_for(const struct socket *socket, enum socket_wait reason)
{
    const struct waiting_socket *wait = socket_extras(socket)->wait;

    return wait && wait->reason == reason;
}

static bool is_in_flight(const struct socket *socket)
{
    return socket_extras(socket)->in_flight > 0;
}

static void stop_waiting(struct socket_set *set, struct socket *socket)
{
    struct waiting_socket *wait = socket_extras(socket)->wait;

    if (!wait)
        return;
    /* NOLINTNEXTLINE(clang-analyzer-*): it cannot tell that the list is consistent. */
    DL_DELETE(set->waiting[wait->reason], wait);
    set->waiting_counts[wait->reason]--;
    free(wait);
    socket->extras->wait = NULL;
}

static void begin_waiting(struct socket_set *set, struct socket *socket, enum socket_wait reason)
{
    struct waiting_socket *wait = xcalloc(1, sizeof *wait);

    stop_waiting(set, socket);
    *wait = (struct waiting_socket){socket, reason, .until_us = set->now_us + wait_us[reason]};
    socket_make_extras(socket)->wait = wait;
    set->waiting_counts[reason]++;
    DL_APPEND(set->waiting[reason], wait);
}

struct socket *socket_set_take(struct socket_set *set, socket_key key)
{
    struct socket *socket = socket_set_find(set, key);

    if (!socket) {
        socket = socket_create(key);
        index_add(&set->by_key, socket, sizeof key);
        DL_APPEND(set->all, socket);
    }
    if (waits_for(socket, WAIT_FOR_HOLDER))
        stop_waiting(set, socket);
    socket->references++;
    return socket;
}

static void end_socket(struct socket_set *set, struct socket *socket)
{
    stop_waiting(set, socket);
    set->end(set->context, socket, is_in_flight(socket) ? END_PASSED : socket->release_cause);
    index_remove(&set->by_key, socket, sizeof socket->key);
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): every socket is in the list. */
    DL_DELETE(set->all, socket);
    socket_destroy(socket);
}

void socket_set_drop(struct socket_set *set, struct socket *socket)
{
    if (--socket->references > 0)
        return;
    if (!is_in_flight(socket) && set->handovers == 0) {
        end_socket(set, socket);
        return;
    }
    begin_waiting(set, socket, WAIT_FOR_HOLDER);

    /* A handover is brief, but sockets can be passed out of sight at any rate. */
    struct socket *oldest = set->waiting[WAIT_FOR_HOLDER]->socket;
    if (set->waiting_counts[WAIT_FOR_HOLDER] > PASSED_SOCKETS_MAX && is_in_flight(oldest))
        end_socket(set, oldest);
}

void socket_set_await_calls(struct socket_set *set, struct socket *socket)
{
    socket->references += !waits_for(socket, WAIT_FOR_CALLS);
    begin_waiting(set, socket, WAIT_FOR_CALLS);
}

void socket_set_begin_handover(struct socket_set *set)
{
    set->handovers++;
}

void socket_set_end_handover(struct socket_set *set)
{
    struct waiting_socket *wait = NULL;
    struct waiting_socket *next = NULL;

    if (set->handovers == 0 || --set->handovers > 0)
        return;
    DL_FOREACH_SAFE (set->waiting[WAIT_FOR_HOLDER], wait, next) {
        if (!is_in_flight(wait->socket))
            end_socket(set, wait->socket);
    }
}

static int64_t deadline_of(const struct socket_set *set, enum socket_wait reason)
{
    return set->waiting[reason] ? set->waiting[reason]->until_us : NEVER;
}

/* The first socket whose wait has run out, or NULL. */
static struct socket *overdue(const struct socket_set *set, enum socket_wait reason,
                              int64_t until_us)
{
    const struct waiting_socket *wait = set->waiting[reason];

    return wait && wait->until_us <= until_us ? wait->socket : NULL;
}

void socket_set_expire(struct socket_set *set, int64_t until_us)
{
    for (struct socket *socket = NULL; (socket = overdue(set, WAIT_FOR_CALLS, until_us));) {
        stop_waiting(set, socket);
        socket_set_drop(set, socket);
    }
    for (struct socket *socket = NULL; (socket = overdue(set, WAIT_FOR_HOLDER, until_us));)
        end_socket(set, socket);
}

int64_t socket_set_deadline(const struct socket_set *set)
{
    return MIN(deadline_of(set, WAIT_FOR_HOLDER), deadline_of(set, WAIT_FOR_CALLS));
}

void socket_set_deinit(struct socket_set *set)
{
    struct socket *socket = NULL;
    struct socket *next = NULL;

    DL_FOREACH_SAFE (set->all, socket, next) {
        stop_waiting(set, socket);
        socket_destroy(socket);
    }
    index_deinit(&set->by_key);
}
