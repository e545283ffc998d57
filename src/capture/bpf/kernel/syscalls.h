/* What happens as a target enters and leaves a syscall. The thread's entry holds the call. */
#pragma once

#include "capture/bpf/kernel/abi.h"

#define EINTR 4
#define FIRST_RESTART_ERROR 512
#define LAST_RESTART_ERROR 516
#define F_DUPFD 0
#define F_DUPFD_CLOEXEC 1030

/* As under ptrace. */
#define TOTALS_GAP_NS 1000000
#define LEAST_GAIN_NS 100000
#define LEAST_POLLED_NS 1000000

/* The map's values are too large for the stack. */
static const struct thread_entry new_thread;

/* CPU time is brought up to date at each switch and each tick, so it can be a tick behind. */
INLINE struct thread_totals current_totals(void)
{
    struct task_struct *task = VIEW(struct task_struct, current_task());
    struct thread_totals totals = {GET(task, se.sum_exec_runtime), 0};

    if (bpf_core_field_exists(task->sched_info.run_delay))
        totals.runq_ns = GET(task, sched_info.run_delay);
    return totals;
}

INLINE struct thread_entry *add_thread(uint32_t pid)
{
    struct task_struct *task = current_task();
    uint32_t tid = current_tid();

    bpf_map_update_elem(&threads, &tid, &new_thread, BPF_NOEXIST);

    struct thread_entry *thread = bpf_map_lookup_elem(&threads, &tid);
    if (!thread)
        return NULL;
    thread->pid = pid;
    if (BPF_CORE_READ(task, start_time) < settings.loaded_ns)
        thread->reported = current_totals();
    return thread;
}

/* sendfile and splice send if their destination is a socket, and else receive. */
INLINE struct socket *find_call_socket(struct call_entry *call)
{
    uint8_t hook = call->rule.hook;

    call->fd = (int)call->args[0];
    barrier();
    if (hook == HOOK_SPLICE)
        call->fd = (int)call->args[2];

    struct socket *socket = socket_at(call->fd, &call->inode);
    if (socket || (hook != HOOK_SENDFILE && hook != HOOK_SPLICE))
        return socket;
    call->fd = (int)call->args[0];
    barrier();
    if (hook == HOOK_SENDFILE)
        call->fd = (int)call->args[1];
    call->rule.receives = true;
    return socket_at(call->fd, &call->inode);
}

INLINE bool has_headers(const struct call_entry *call)
{
    return call->rule.hook == HOOK_MESSAGE || call->rule.hook == HOOK_MESSAGES;
}

INLINE uint64_t headers_offered(const struct call_entry *call)
{
    return call->rule.hook == HOOK_MESSAGES ? (uint32_t)call->args[2] : 1;
}

/* The kernel replaces the room for a returned address with that address's whole length. */
INLINE uint32_t name_room(const struct call_entry *call)
{
    if (has_headers(call))
        return read_int(call->args[1] + HEADER_NAME_LENGTH * (uint64_t)call->word_size);
    return call->rule.hook == HOOK_BUFFER_ADDRESS && call->args[4] ? read_int(call->args[5]) : 0;
}

/* Finds the socket of the call, or drops the call if it has none. */
INLINE void begin_socket_call(uint32_t slot, struct call_entry *call)
{
    struct socket *socket = find_call_socket(call);

    if (!socket) {
        call->rule.hook = HOOK_NONE;
        return;
    }

    struct socket_entry *entry = follow_socket(call->inode);
    if (entry) {
        __sync_fetch_and_add(&entry->calls, 1);
        call->is_counted = true;
        entry->in_connect |= call->rule.hook == HOOK_CONNECT;
    }

    const struct sock *sock = VIEW(struct sock, sock_of(socket));
    call->passes_fds = has_headers(call) && GET(sock, __sk_common.skc_family) == AF_UNIX;
    if (call->rule.receives && call->rule.hook != HOOK_BUFFER && GET(sock, sk_type) == SOCK_DGRAM)
        call->name_room = name_room(call);
    if (slot != SLOT_ENTER)
        return;

    if (call->rule.hook == HOOK_CLOSE)
        send_descriptor(SLOT_ENTER, MESSAGE_CLOSING, call->fd);
    /* Now, because the receiver can return before the sender does. */
    if (call->passes_fds && !call->rule.receives)
        send_rights(SLOT_ENTER, MESSAGE_PASSING, call->args[1], headers_offered(call),
                    call->word_size);
}

INLINE bool is_where_suspended(const struct thread_entry *thread, const struct pt_regs *regs)
{
    return thread->suspended.rule.hook != HOOK_NONE &&
           thread->suspended_ip == instruction_pointer(regs) &&
           thread->suspended_sp == stack_pointer(regs);
}

/* With no descriptors, poll and select only sleep. io_uring_enter may only submit. */
INLINE bool awaits_nothing(const struct call_entry *call)
{
    const uint64_t *args = call->args;

    if (call->rule.hook == HOOK_RING_WAIT)
        return (uint32_t)args[2] == 0;
    if (call->rule.hook == HOOK_POLL)
        return (uint32_t)args[1] == 0;
    return call->rule.hook == HOOK_SELECT &&
           ((uint32_t)args[0] == 0 || (args[1] | args[2] | args[3]) == 0);
}

INLINE void begin_call(uint32_t slot, struct thread_entry *thread, const struct pt_regs *regs,
                       uint64_t number)
{
    struct call_entry *call = &thread->call;

    __builtin_memset(call, 0, sizeof *call);
    call->fd = -1;
    thread->attached_ns = 0;
    decode_call(call, regs, number);
    if (awaits_nothing(call))
        call->rule.hook = HOOK_NONE;
    if (call->rule.hook != HOOK_NONE && call->rule.hook <= HOOK_LAST_ON_SOCKET)
        begin_socket_call(slot, call);
}

INLINE void enter_syscall(uint32_t pid, const struct pt_regs *regs, uint64_t number)
{
    struct thread_entry *thread = find_thread();

    if (!thread)
        thread = add_thread(pid);
    if (!thread)
        return;
    thread->has_entered = true;
    begin_call(SLOT_ENTER, thread, regs, number);
    if (thread->call.rule.hook == HOOK_NONE)
        return;
    thread->call.start_ns = bpf_ktime_get_ns();
    if (!is_where_suspended(thread, regs))
        return;
    if (thread->suspended.rule.id == thread->call.rule.id &&
        thread->suspended.inode == thread->call.inode)
        thread->call.start_ns = thread->suspended.start_ns;
    thread->suspended.rule.hook = HOOK_NONE;
}

/* A gain too small to show stays for the next reading. */
INLINE uint64_t take_gain(uint64_t *reported_ns, uint64_t total_ns)
{
    int64_t gain_ns = (int64_t)(total_ns - *reported_ns);

    if (gain_ns < LEAST_GAIN_NS)
        return 0;
    *reported_ns = total_ns;
    return (uint64_t)gain_ns;
}

INLINE void report_thread_times(struct message *message, struct thread_entry *thread)
{
    if (thread->polled_ns >= LEAST_POLLED_NS)
        message->polled_ns = thread->polled_ns;
    thread->polled_ns = 0;
    if (message->time_ns - thread->totals_read_ns < TOTALS_GAP_NS)
        return;

    struct thread_totals totals = current_totals();
    thread->totals_read_ns = message->time_ns;
    message->gained.cpu_ns = take_gain(&thread->reported.cpu_ns, totals.cpu_ns);
    message->gained.runq_ns = take_gain(&thread->reported.runq_ns, totals.runq_ns);
}

INLINE bool defers_accept(int listener)
{
    uint64_t inode = 0;
    struct socket *socket = socket_at(listener, &inode);
    const struct inet_connection_sock *sock = (const void *)BPF_CORE_READ(socket, sk);

    return BPF_CORE_READ(sock, icsk_accept_queue.rskq_defer_accept) != 0;
}

/* Describes the socket that the call's line is about: a new one, or else the one that it used. */
INLINE void report_subject(struct message *message)
{
    const struct call_entry *call = &message->call;
    uint8_t hook = call->rule.hook;
    bool is_new = hook > HOOK_LAST_ON_SOCKET || (hook == HOOK_ACCEPT && message->result >= 0);
    uint64_t inode = 0;

    message->fd = is_new && hook != HOOK_SOCKETPAIR ? (int)message->result : call->fd;
    message->socket.inode = is_new ? 0 : call->inode;
    if (hook == HOOK_CLOSE || (is_new && message->result < 0))
        return;

    /* The call's own reference has gone, so only a descriptor shows that the socket exists. */
    struct socket *socket = socket_at(message->fd, &inode);
    message->is_late = !socket || (!is_new && inode != call->inode);
    if (message->is_late)
        return;
    report_socket(SLOT_EXIT, (uint64_t)sock_of(socket), inode);
    if (is_new && hook == HOOK_ACCEPT)
        message->socket.defers_accept = defers_accept(call->fd);
}

/* After the call's message, so that a close which sees no calls left has none still to come. */
INLINE void uncount_call(struct call_entry *call, struct socket_entry *entry)
{
    if (entry && entry->calls > 0)
        __sync_fetch_and_add(&entry->calls, -1);
    if (entry && call->rule.hook == HOOK_CONNECT)
        entry->in_connect = false;
    call->is_counted = false;
}

INLINE int send_call_of(struct thread_entry *thread, uint32_t pid, int64_t result)
{
    struct draft *draft = draft_of(SLOT_EXIT);

    if (!draft)
        return 0;

    struct message *message = &draft->message;
    begin_message(message, MESSAGE_CALL, pid);
    message->call = thread->call;
    message->result = result;
    /* Its earlier accepts were not seen, so the time until now must not pass for a stall. */
    if (settings.has_socket_hooks && thread->totals_read_ns == 0 &&
        thread->call.rule.hook == HOOK_ACCEPT)
        message->call.start_ns = 0;
    report_subject(message);

    bool transfers = message->call.rule.hook <= HOOK_LAST_TRANSFER;
    if (transfers && (message->socket.class == SOCKET_CLASS_OTHER || is_filtered_out(SLOT_EXIT)))
        return 0;

    struct socket_entry *entry =
        message->socket.inode != 0 ? follow_socket(message->socket.inode) : NULL;
    if (transfers && ring_is_crowded()) {
        count_loss(entry);
        return 0;
    }
    if (entry) {
        int32_t others = entry->calls - message->call.is_counted;
        message->socket.calls = others > 0 ? (uint32_t)others : 0;
        message->socket.handshake_us = entry->handshake_us;
    }
    if (message->call.rule.is_shown && message->socket.class != SOCKET_CLASS_OTHER)
        report_thread_times(message, thread);
    if (needs_memory(message))
        copy_call_memory(SLOT_EXIT);
    send_message(SLOT_EXIT, message, entry);
    /* A transfer's message is about the call's own socket, which spares a second lookup. */
    if (transfers && thread->call.is_counted)
        uncount_call(&thread->call, entry);
    return 0;
}

#ifdef DIRECT_READS
#define send_call send_call_of
#else
/* An older verifier must check this apart from its caller, which can then pass it no pointer. */
VERIFIED_ONCE int send_current_call(uint32_t pid, int64_t result)
{
    struct thread_entry *thread = find_thread();

    return thread ? send_call_of(thread, pid, result) : 0;
}
#define send_call(thread, pid, result) send_current_call(pid, result)
#endif

/* The descriptors of messages that were not sent are back with the sender. */
INLINE void finish_passing(const struct call_entry *call, int64_t result)
{
    uint64_t done = result < 0 ? 0 : call->rule.hook == HOOK_MESSAGES ? (uint64_t)result : 1;

    if (call->rule.receives)
        send_rights(SLOT_EXIT, MESSAGE_ARRIVED, call->args[1], done, call->word_size);
    else
        send_rights(SLOT_EXIT, MESSAGE_ARRIVED,
                    call->args[1] + done * HEADER_WORDS * call->word_size,
                    headers_offered(call) - done, call->word_size);
}

INLINE void finish_descriptor_call(struct call_entry *call, int result)
{
    uint8_t hook = call->rule.hook;
    uint32_t command = (uint32_t)call->args[1];

    if (hook == HOOK_SOCKETPAIR) {
        call->fd = (int)read_int(call->args[3]);
        send_descriptor(SLOT_EXIT, MESSAGE_PAIRED, (int)read_int(call->args[3] + sizeof(int)));
    } else if (hook == HOOK_CLOSE_RANGE) {
        send_open_fds(SLOT_EXIT, MESSAGE_CLOSE_RANGE);
    } else if (hook == HOOK_NEW_FD ||
               (hook == HOOK_FCNTL && (command == F_DUPFD || command == F_DUPFD_CLOEXEC))) {
        send_descriptor(SLOT_EXIT, MESSAGE_DESCRIPTOR, result);
    }
}

INLINE bool will_restart_or_fail(int64_t result)
{
    return result <= -FIRST_RESTART_ERROR && result >= -LAST_RESTART_ERROR;
}

INLINE void finish_call(uint32_t pid, struct thread_entry *thread, int64_t result)
{
    struct call_entry *call = &thread->call;

    if (call->rule.hook > HOOK_LAST_ON_SOCKET && result >= 0)
        finish_descriptor_call(call, (int)result);
    if (call->passes_fds)
        finish_passing(call, result);
    if (call->rule.hook <= HOOK_LAST_SENT && !will_restart_or_fail(result))
        send_call(thread, pid, result);
    if (call->is_counted)
        uncount_call(call, find_socket(call->inode));
}

INLINE void exit_syscall(uint32_t pid, const struct pt_regs *regs, int64_t result)
{
    struct thread_entry *thread = find_thread();
    uint64_t number = syscall_number(regs);

    /* The socket hooks have reported what it did in this call. */
    if (settings.has_socket_hooks && (!thread || !thread->has_entered))
        return;
    if (!thread && may_have_rule(number)) {
        thread = add_thread(pid);
        if (!thread)
            count_loss(NULL);
        else
            thread->attached_ns = bpf_ktime_get_ns();
    }
    if (!thread)
        return;

    /* The thread was in this call before the attach. */
    uint64_t attached_ns = thread->attached_ns;
    if (attached_ns != 0 && may_have_rule(number))
        begin_call(SLOT_EXIT, thread, regs, number);
    else if (attached_ns != 0)
        return;

    struct call_entry *call = &thread->call;
    /* A signal handler has returned, and not to the start of the call that it interrupted. */
    if (call->rule.hook == HOOK_NONE && result == -EINTR && is_where_suspended(thread, regs)) {
        *call = thread->suspended;
        call->passes_fds = false;
        thread->suspended.rule.hook = HOOK_NONE;
    }
    if (call->rule.hook >= HOOK_POLL)
        thread->polled_ns += bpf_ktime_get_ns() - (attached_ns != 0 ? attached_ns : call->start_ns);
    else if (call->rule.hook != HOOK_NONE)
        finish_call(pid, thread, result);

    if (will_restart_or_fail(result) && call->inode != 0 && call->rule.hook != HOOK_NONE) {
        thread->suspended = *call;
        thread->suspended_ip = instruction_pointer(regs);
        thread->suspended_sp = stack_pointer(regs);
    }
    call->rule.hook = HOOK_NONE;
}
