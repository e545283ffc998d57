#include "capture/ptrace/socket_calls.h"

#include "capture/ptrace/files.h"
#include "capture/ptrace/thread_times.h"

#include <errno.h>

static bool find_in_class(struct tracer *tracer, struct task *task, enum call_class class)
{
    struct call *call = &task->call;

    call->class = class;
    call->fd = raw_call_fd(&call->raw, class);
    if (call->fd < 0)
        return false;

    struct descriptor_view view = files_lookup(tracer, task, call->fd);
    call->renames = view.kind == FD_COMM && class == CLASS_SEND;
    call->socket = view.socket;
    call->support = view.support;
    call->proto = view.proto;
    call->type = view.type;
    return call->socket != 0;
}

/*
 * Whether the socket may be closed during the call, or met by a sweep before its connect returns.
 */
static bool needs_hold(const struct task *task)
{
    return task->files->users > 1 || !files_are_trusted(task->files) ||
           task->call.class == CLASS_CLOSE || task->call.class == CLASS_CONNECT;
}

void socket_call_find(struct tracer *tracer, struct task *task)
{
    enum call_id id = task->call.raw.id;
    enum call_class class = call_table[id].class;

    if (!find_in_class(tracer, task, class) && class == CLASS_SEND &&
        call_has_class(id, CLASS_RECV))
        find_in_class(tracer, task, CLASS_RECV);
    task->call.holds_socket = task->call.socket && needs_hold(task);
    if (task->call.holds_socket)
        tracer_observe(tracer, &(struct observation){.kind = OBSERVED_CALL_ENTER,
                                                     .socket = task->call.socket,
                                                     .entered = task->call.class});
}

static void leave_socket(struct tracer *tracer, socket_key socket)
{
    tracer_observe(tracer, &(struct observation){.kind = OBSERVED_CALL_LEAVE, .socket = socket});
}

void socket_call_leave(struct tracer *tracer, struct task *task)
{
    if (task->call.holds_socket)
        leave_socket(tracer, task->call.socket);
    task->call.holds_socket = false;
    task->call.socket = 0;
}

static bool is_selected(const struct tracer *tracer, const struct call *call)
{
    return selection_has(&tracer->config->selection, call->raw.id, call->class);
}

static bool wants_returned_name(const struct tracer *tracer, const struct call *call)
{
    if (call->class == CLASS_ACCEPT)
        return socket_reader_lists(&tracer->reader);
    return call->class == CLASS_RECV && call->type == SOCKTYPE_DGRAM;
}

static void read_before_close(struct tracer *tracer, struct task *task, struct socket_view *socket)
{
    struct fd_ref ref = task_fd(task, task->call.fd);

    task->closing = (struct reading){0};
    if (!is_selected(tracer, &task->call) && !socket->is_connecting)
        return;
    socket->wants_queue = socket->facts.proto == PROTO_UDP;
    socket_reader_learn(&tracer->reader, &ref, socket, &task->closing);
    if (task->closing.has_drops || socket->facts.listening)
        tracer_observe(tracer, &(struct observation){.kind = OBSERVED_STATE,
                                                     .socket = socket->key,
                                                     .reading = &task->closing});
}

/* Whether a listener defers its accepts decides if their first RTT is true. */
static void meet_listener(struct tracer *tracer, const struct fd_ref *ref,
                          struct socket_view *listener)
{
    if (listener->facts.listening && tracker_last_read_us(tracer->tracker, listener->key) != 0)
        return;
    socket_reader_look(&tracer->reader, ref, listener->key, OCCASION_LOOK, tracer->now_us);
    tracker_describe(tracer->tracker, listener->key, NULL, listener);
}

static int64_t pending_due(const struct tracer *tracer, const struct task *task)
{
    const struct call *call = &task->call;

    return tracker_pending_due(tracer->tracker, call->socket, task->who.tid, call->raw.id,
                               call->class, call->span.seen_us);
}

static void read_on_entry(struct tracer *tracer, struct task *task)
{
    struct call *call = &task->call;
    struct fd_ref ref = task_fd(task, call->fd);
    struct socket_view socket;

    if (!tracker_describe(tracer->tracker, call->socket, NULL, &socket))
        return;
    if (call->class == CLASS_ACCEPT)
        meet_listener(tracer, &ref, &socket);
    else if (call->raw.id == CALL_close)
        read_before_close(tracer, task, &socket);
    else
        socket_reader_learn(&tracer->reader, &ref, &socket, NULL);
    call->support = socket.facts.support;
    call->proto = socket.facts.proto;
    call->type = socket.facts.type;
}

void socket_call_enter(struct tracer *tracer, struct task *task)
{
    struct call *call = &task->call;

    if (call->class == CLASS_ACCEPT || call->raw.id == CALL_close ||
        call->support == SUPPORT_UNKNOWN)
        read_on_entry(tracer, task);
    if (call->support != SUPPORT_SHOWN)
        return;
    if (wants_returned_name(tracer, call)) {
        struct memory memory = task_memory(task);
        call->name_room = call_name_room(&call->raw, &memory);
    }
    tracer_schedule(tracer, pending_due(tracer, task));
}

static void describe_call(struct tracer *tracer, struct task *task, struct socket_call *out)
{
    const struct call *call = &task->call;

    task_refresh_name(tracer, task);
    *out = (struct socket_call){
        .who = &task->who,
        .id = call->raw.id,
        .class = call->class,
        .fd = call->fd,
        .start_us = call->span.began_unseen ? 0 : call->span.seen_us,
        .end_us = tracer->now_us,
        .listener = call->class == CLASS_ACCEPT ? call->socket : 0,
    };
}

/* The socket that the line is about, and its descriptor. */
static socket_key subject_of(struct tracer *tracer, struct task *task, int64_t result, int *fd)
{
    const struct call *call = &task->call;
    bool accepted = call->socket && call->class == CLASS_ACCEPT && result >= 0;

    *fd = accepted || call->raw.id == CALL_socket ? (int)result : call->fd;
    if (accepted)
        return files_check(tracer, task, *fd, END_CLOSE, (struct opened){.is_new = true}).socket;
    return call->socket ? call->socket : files_cached(tracer, task, *fd).socket;
}

/*
 * Returns false if the descriptor turns out to have named something else all along. It may also
 * have been closed while the call ran, which leaves the call as it was, without a reading.
 */
static bool read_outcome(struct tracer *tracer, struct task *task, int fd,
                         struct finished_socket_call *finished)
{
    struct socket_view *socket = &finished->socket;
    struct socket_call *out = &finished->call;
    struct fd_ref ref = task_fd(task, fd);

    finished->was_read = false;
    if (out->id == CALL_close) {
        out->reading = task->closing;
        return true;
    }
    /* The listener's address is only a hint for a listing; a borrowed descriptor has the truth. */
    if (socket->key != task->call.socket && !socket_reader_lists(&tracer->reader))
        socket->facts.local = (struct endpoint){0};

    bool needs_names = !facts_are_final(&socket->facts) &&
                       (out->class != CLASS_SETUP || is_selected(tracer, &task->call));
    if (!socket->wants_reading && !needs_names)
        return true;
    finished->was_read = socket_reader_read(&tracer->reader, &ref, socket,
                                            socket->wants_reading ? &out->reading : NULL);
    if (finished->was_read)
        return true;

    bool trusted =
        files_cached(tracer, task, fd).socket == socket->key && files_are_trusted(task->files);
    task->files->unreliable |= trusted;
    return !trusted;
}

static bool is_shown(const struct tracer *tracer, const struct call *call, int64_t result)
{
    return selection_shows_call(&tracer->config->selection, call->raw.id, call->class,
                                result < 0 ? (int)-result : 0);
}

static bool makes_a_line(const struct tracer *tracer, const struct call *call, int64_t result)
{
    if (call->socket)
        return call->support == SUPPORT_SHOWN && result != -EBADF && result != -ENOTSOCK;
    return (call->raw.id == CALL_socket || call->raw.id == CALL_socketpair) &&
           is_shown(tracer, call, result);
}

/* A call changes none of the registers that unwinding needs, so those of its entry will do. */
static void capture_stack(struct tracer *tracer, const struct task *task)
{
    const struct registers *entered = &task->latest.registers;
    const struct position *position = &task->call.span.position;
    struct code_space *code = task->process->space->code;

    if (task->latest.has_registers && entered->values[REGISTER_IP] == position->ip &&
        entered->values[REGISTER_STACK] == position->sp)
        backtrace_capture_from(&tracer->backtrace, tracer->unwinder, code, task->who.tid,
                               task_memory(task), *entered);
    else
        backtrace_capture(&tracer->backtrace, tracer->unwinder, code, task->who.tid,
                          task_memory(task), 0);
}

static void capture_bytes_and_stack(struct tracer *tracer, struct task *task,
                                    const struct finished_call *returned)
{
    struct finished_socket_call *finished = &tracer->finished;
    const struct socket_facts *facts = &finished->socket.facts;
    struct flow flow = {facts->proto, facts->type, facts->remote, finished->socket.decoder};

    payload_copy(&tracer->capture, returned, &flow, &finished->call);
    finished->has_stack =
        tracer->unwinder && (is_selected(tracer, &task->call) || finished->call.message_count > 0);
    if (finished->has_stack)
        capture_stack(tracer, task);
}

void socket_call_exit(struct tracer *tracer, struct task *task, int64_t result)
{
    struct call *call = &task->call;
    struct finished_socket_call *finished = &tracer->finished;
    struct socket_call *out = &finished->call;
    int fd = -1;

    if (call->renames)
        tracer->renamed_us = tracer->now_us;
    if (!makes_a_line(tracer, call, result))
        return;

    struct memory memory = task_memory(task);
    struct finished_call returned = {&call->raw, &memory,   call->class,
                                     result,     PROTO_TCP, call->name_room};
    if (call->socket)
        returned.proto = call->proto;
    describe_call(tracer, task, out);
    tracer->depth = (int64_t)task->timed_calls.count;
    out->result = result;
    call_details_decode(&returned, &out->details);

    if (is_shown(tracer, call, result))
        out->times = thread_times_take(&tracer->schedstats, task, tracer->now_us);
    if (!call->socket && result < 0) {
        tracer_observe(tracer, &(struct observation){.kind = OBSERVED_CALL, .fd = -1, .call = out});
        return;
    }
    if (!tracker_describe(tracer->tracker, subject_of(tracer, task, result, &fd), out,
                          &finished->socket))
        return;
    if (!read_outcome(tracer, task, fd, finished)) {
        tracer_observe(tracer, &(struct observation){.kind = OBSERVED_LOSS,
                                                     .socket = finished->socket.key,
                                                     .lost = 1});
        return;
    }
    capture_bytes_and_stack(tracer, task, &returned);
    finished->is_present = true;
    /* The hold on the socket lasts until the call is written, as a close may have been its last. */
    finished->has_entered = call->holds_socket && finished->socket.key == call->socket;
    call->holds_socket = call->holds_socket && !finished->has_entered;
}

void socket_call_write(struct tracer *tracer)
{
    struct finished_socket_call *finished = &tracer->finished;

    if (!finished->is_present)
        return;
    if (finished->has_stack)
        finished->call.stack = backtrace_describe(&tracer->backtrace);
    tracer_observe(tracer, &(struct observation){
                               .kind = OBSERVED_CALL,
                               .fd = -1,
                               .socket = finished->socket.key,
                               .facts = finished->was_read ? &finished->socket.facts : NULL,
                               .search = finished->was_read ? &finished->socket.search : NULL,
                               .call = &finished->call,
                           });
    if (finished->has_entered)
        leave_socket(tracer, finished->socket.key);
    finished->is_present = false;
}

int64_t socket_call_check_pending(struct tracer *tracer, struct task *task)
{
    struct call *call = &task->call;
    int64_t due_us = task->in_call && call->socket ? pending_due(tracer, task) : NEVER;
    struct fd_ref ref = task_fd(task, call->fd);
    struct socket_call pending;
    struct socket_view socket;

    if (tracer->now_us < due_us || !tracker_describe(tracer->tracker, call->socket, NULL, &socket))
        return due_us;
    describe_call(tracer, task, &pending);
    socket.is_unbound = socket.is_unbound && call->class != CLASS_CONNECT;
    if (call->raw.id != CALL_close && !facts_are_final(&socket.facts))
        socket_reader_learn(&tracer->reader, &ref, &socket, NULL);
    tracer_observe(tracer, &(struct observation){.kind = OBSERVED_PENDING,
                                                 .socket = call->socket,
                                                 .call = &pending,
                                                 .blocked_us = call->span.seen_us});
    return NEVER;
}

/* What a call brings about, such as the end of a lookup, happened where the call did. */
static void put_in_place(void *context, const struct event *event)
{
    const struct tracer *tracer = context;
    const struct finished_socket_call *finished = &tracer->finished;
    struct event placed = *event;

    if (tracer->config->flow && tracer->depth > 0 && event->type != EVENT_LOST)
        EVENT_SET(&placed, depth, tracer->depth);
    if (event->type == EVENT_DNS && finished->is_present && finished->call.stack.count > 0 &&
        event->pid == finished->call.who->pid)
        EVENT_SET(&placed, stack, finished->call.stack);
    event_emit(&tracer->session->sink, &placed);
}

struct event_sink socket_call_sink(struct tracer *tracer)
{
    bool has_places = tracer->config->flow || tracer->config->stacks;

    return has_places ? (struct event_sink){put_in_place, tracer} : tracer->session->sink;
}
