#include "track/tls.h"

#include "base/clock.h"
#include "proto/requests/tls.h"
#include "track/records.h"
#include "track/streams.h"

/* A thread that ends inside a call is never heard of again, so the oldest make room. */
#define MAX_CALLERS 32768

struct session_name {
    uint64_t address;
    int64_t pid;
};

struct tls_session {
    struct session_name name;
    struct socket *socket;
    int64_t began_us[DIRECTION_COUNT];  /* the first syscall for bytes not yet passed on, or 0 */
    int64_t latest_us;                  /* the end of its latest syscall */
    bool has_returned[DIRECTION_COUNT]; /* with bytes, since a call last began */
    bool has_passed_on;
    bool has_seen_read;
    UT_hash_handle hh;
};

struct tls_caller {
    pid_t tid;
    uint64_t session;
    enum direction direction;
    bool has_used_socket; /* the session's own */
    uint16_t losses;      /* the tracker's, as the call began: its return may be among later ones */
    UT_hash_handle hh;
};

/* NOLINTBEGIN(clang-analyzer-*): it cannot tell that the tables are consistent. */
static void drop_session(struct tls_sessions *sessions, struct tls_session *session)
{
    if (!session)
        return;
    session->socket->extras->tls = NULL;
    HASH_DEL(sessions->by_name, session);
    free(session);
}

static void drop_caller(struct tls_sessions *sessions, struct tls_caller *caller)
{
    if (!caller)
        return;
    HASH_DEL(sessions->callers, caller);
    free(caller);
}

void tls_sessions_deinit(struct tls_sessions *sessions)
{
    while (sessions->by_name)
        drop_session(sessions, sessions->by_name);
    while (sessions->callers)
        drop_caller(sessions, sessions->callers);
}
/* NOLINTEND(clang-analyzer-*) */

void tls_forget_socket(struct tls_sessions *sessions, struct socket *socket)
{
    drop_session(sessions, socket_extras(socket)->tls);
}

static struct tls_session *find_session(const struct tls_sessions *sessions,
                                        struct session_name name)
{
    struct tls_session *session = NULL;

    /* NOLINTNEXTLINE(clang-analyzer-*): it cannot follow the table. */
    HASH_FIND(hh, sessions->by_name, &name, sizeof name, session);
    return session;
}

static struct tls_caller *find_caller(const struct tls_sessions *sessions, pid_t tid)
{
    struct tls_caller *caller = NULL;

    HASH_FIND_INT(sessions->callers, &tid, caller);
    return caller;
}

static void bind_session(struct tls_sessions *sessions, struct session_name name,
                         struct socket *socket)
{
    struct tls_session *session = xcalloc(1, sizeof *session);

    tls_forget_socket(sessions, socket);
    session->name = name;
    session->socket = socket;
    socket_make_extras(socket)->tls = session;
    /* NOLINTNEXTLINE(clang-analyzer-*): it cannot follow the table. */
    HASH_ADD(hh, sessions->by_name, name, sizeof name, session);
}

/* The socket's latest reading, as it would be if it were taken now. */
static void set_reading(struct event *event, const struct tls_session *session)
{
    const struct connection *connection = &session->socket->connection;

    if (connection->phase != PHASE_OPEN)
        return;
    connection_values(connection, DETAIL_LINE | DETAIL_RECEIVE, &event->tcp);
    if (TCP_HAS(&event->tcp, last_data_recv_us) && session->latest_us != 0)
        event->tcp.last_data_recv_us += MAX(event->ts_us - session->latest_us, 0);
}

static void pass_on(struct tracker *tracker, struct tls_session *session, struct piece *piece)
{
    struct record record;

    piece->begins_session = !session->has_passed_on;
    session->has_passed_on = true;
    streams_take_plaintext(tracker, session->socket, piece);
    record_init(&record, EVENT_PLAINTEXT, piece->end_us, piece->who);
    record.event.request_news = decoders_take_request_news(&tracker->decoders);
    record_set_socket(&record, session->socket, NULL);
    EVENT_SET(&record.event, op, piece->direction == DIRECTION_OUT ? CLASS_SEND : CLASS_RECV);
    EVENT_SET(&record.event, bytes, (int64_t)piece->length);
    EVENT_SET(&record.event, dur_us, piece->end_us - piece->start_us);
    set_reading(&record.event, session);
    if (record.event.request_news)
        event_emit(&tracker->sink, &record.event);
}

/*
 * A signal handler or a callback may use another socket inside the call, and a coroutine may have
 * been switched for another. A forked child takes over from its parent.
 */
static bool can_bind(const struct socket *socket, const struct socket_call *call)
{
    return call->message_count > 0 && tls_begins_record(call->messages[0].data) &&
           socket->facts.type == SOCKTYPE_STREAM &&
           (!socket_extras(socket)->tls || socket->extras->tls->name.pid != call->who->pid);
}

/*
 * A call that begins on another socket than its session's casts doubt on both: the session may have
 * been given a new one, or its SSL_free may have been lost. Its next call settles the matter.
 */
static void find_socket(struct tracker *tracker, struct socket *socket,
                        const struct socket_call *call)
{
    struct tls_sessions *sessions = &tracker->tls;
    struct tls_caller *caller = find_caller(sessions, call->who->tid);

    if (!caller)
        return;

    struct session_name name = {caller->session, call->who->pid};
    struct tls_session *session = find_session(sessions, name);
    if (caller->losses != tracker->losses) {
        drop_caller(sessions, caller);
    } else if (session ? session->socket == socket : can_bind(socket, call)) {
        if (!session)
            bind_session(sessions, name, socket);
        caller->has_used_socket = true;
    } else if (!caller->has_used_socket && can_bind(socket, call)) {
        drop_session(sessions, session);
        drop_caller(sessions, caller);
    }
}

void tls_note_transfer(struct tracker *tracker, struct socket *socket,
                       const struct socket_call *call)
{
    find_socket(tracker, socket, call);

    const struct tls_caller *caller = find_caller(&tracker->tls, call->who->tid);
    struct tls_session *session = socket_extras(socket)->tls;
    if (!session)
        return;
    /* A read that was already waiting at the attach returns unseen. */
    if (!socket->born_in_trace && !session->has_seen_read && !caller && call->class == CLASS_RECV &&
        call->details.bytes > 0)
        streams_note_loss(tracker, socket);
    session->latest_us = call->end_us;
    /* Where the kernel encrypts, SSL_sendfile sends plaintext that passes through no memory. */
    if (call->id == CALL_sendfile && call->class == CLASS_SEND && call->details.bytes > 0)
        pass_on(tracker, session,
                &(struct piece){.who = call->who,
                                .direction = DIRECTION_OUT,
                                .start_us = socket_call_began(call),
                                .end_us = call->end_us,
                                .length = (uint64_t)call->details.bytes});
    if (caller && caller->session == session->name.address && call->details.bytes > 0 &&
        session->began_us[caller->direction] == 0 &&
        (call->class == CLASS_SEND) == (caller->direction == DIRECTION_OUT))
        session->began_us[caller->direction] = socket_call_began(call);
}

static void begin_call(struct tracker *tracker, pid_t tid, const struct tls_call *call,
                       enum direction direction)
{
    struct tls_sessions *sessions = &tracker->tls;
    struct tls_caller *caller = xcalloc(1, sizeof *caller);

    if (HASH_COUNT(sessions->callers) >= MAX_CALLERS)
        drop_caller(sessions, sessions->callers);
    caller->tid = tid;
    caller->session = call->session;
    caller->direction = direction;
    caller->losses = tracker->losses;
    /* NOLINTNEXTLINE(clang-analyzer-*): it cannot follow the table. */
    HASH_ADD_INT(sessions->callers, tid, caller);
}

static void end_call(struct tracker *tracker, struct tls_session *session,
                     const struct observation *observation, enum direction direction)
{
    const struct tls_call *call = observation->tls;
    int64_t began_us = session->began_us[direction];

    /* A write that could not finish is made again with the same bytes, some of which have gone. */
    if (call->length > 0 || direction == DIRECTION_IN)
        session->began_us[direction] = 0;
    session->has_seen_read |= direction == DIRECTION_IN;
    /* One of the functions may be built on another. */
    if (call->length == 0 || session->has_returned[direction])
        return;
    session->has_returned[direction] = true;
    pass_on(
        tracker, session,
        &(struct piece){
            .who = observation->who,
            .direction = direction,
            .start_us = began_us != 0 ? MIN(began_us, observation->time_us) : observation->time_us,
            .end_us = observation->time_us,
            .length = MAX(call->length, call->data.length),
            .data = call->data,
        });
}

static void set_descriptor(struct tracker *tracker, struct session_name name,
                           const struct observation *observation)
{
    struct socket *socket =
        fd_table_get(&tracker->tables, observation->table, observation->fd).socket;
    struct tls_session *session = find_session(&tracker->tls, name);

    if (session && session->socket == socket)
        return;
    drop_session(&tracker->tls, session);
    if (socket)
        bind_session(&tracker->tls, name, socket);
}

void tls_take(struct tracker *tracker, const struct observation *observation)
{
    const struct tls_call *call = observation->tls;
    struct tls_sessions *sessions = &tracker->tls;
    struct session_name name = {call->session, observation->who->pid};
    struct tls_session *session = find_session(sessions, name);
    enum direction direction = call->action == OPENSSL_WRITE ? DIRECTION_OUT : DIRECTION_IN;

    drop_caller(sessions, find_caller(sessions, observation->who->tid));
    if (call->action == OPENSSL_FREE) {
        drop_session(sessions, session);
    } else if (call->action == OPENSSL_SET_FD) {
        set_descriptor(tracker, name, observation);
    } else if (!call->has_returned) {
        begin_call(tracker, observation->who->tid, call, direction);
        if (session)
            session->has_returned[direction] = false;
    } else if (session) {
        end_call(tracker, session, observation, direction);
    }
}
