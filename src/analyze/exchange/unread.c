#include "analyze/exchange/unread.h"

#include "analyze/exchange/records.h"
#include "analyze/exchange/storage.h"
#include "analyze/exchange/transfer.h"

/* Less is within the error of the kernel's clock, and not worth a look at the thread's history. */
#define NOTICED_US MS(2)

/* A tracer that waits for a CPU makes a poll look longer, though hardly by this much. */
#define OVERSLEPT_US MS(200)

static int64_t overlap_us(struct period left, struct period right)
{
    return amount(MIN(left.to_us, right.to_us) - MAX(left.from_us, right.from_us));
}

static void declare_stall(struct workspace *workspace, const struct conversation *conversation,
                          struct silence *silence, int64_t length_us)
{
    if (silence->is_stall)
        return;

    struct event event =
        symptom_on(conversation, SYMPTOM_STALL, period_ending(silence->period.to_us, length_us));
    silence->is_stall = true;
    if (silence->runq_us > 0)
        EVENT_SET(&event, runq_us, MIN(silence->runq_us, length_us));
    if (silence->cpu_us > 0)
        EVENT_SET(&event, cpu_us, MIN(silence->cpu_us, length_us));
    event_emit(&workspace->out, &event);
}

/* One request's own time is its handler's. Two that stop and start together were both held up. */
int64_t stalled_during(struct workspace *workspace, const struct conversation *conversation,
                       struct period period, bool is_own_time)
{
    struct silence *silences = conversation->process->silences;
    int64_t stalled_us = 0;

    for (struct silence *silence = silences; silence < silences + RECENT_SILENCES; silence++) {
        int64_t shared_us = overlap_us(silence->period, period);
        bool was_released =
            !silence->was_idle && period.to_us - silence->period.to_us <= STALL_US / 2;

        if (shared_us >= STALL_US && (!is_own_time || (was_released && ++silence->requests >= 2)))
            declare_stall(workspace, conversation, silence, shared_us);
        if (silence->is_stall)
            stalled_us += shared_us;
    }
    return stalled_us;
}

static bool is_on_pair(const struct event *call, const struct conversation *conversation)
{
    return !conversation && call->proto == PROTO_UNIX && call->socktype == SOCKTYPE_STREAM &&
           !call->path;
}

/*
 * recvmsg may bring a connection, which the thread could not have read any sooner. A process that
 * also sends on pairs hands work to others, which may be waiting for a server.
 */
static bool reads_from_child(const struct step *step, const struct conversation *conversation)
{
    const struct event *call = step->event;

    return is_on_pair(call, conversation) && call->error == 0 && call->call != CALL_recvmsg &&
           call->call != CALL_recvmmsg && !step->thread->process->sends_on_pairs;
}

/* A poll that a request did not end was not on its socket. It may have been on a server's. */
static bool polled_past_request(const struct step *step, const struct conversation *conversation)
{
    const struct event *call = step->event;
    const struct thread *thread = step->thread;

    return call->polled_us >= OVERSLEPT_US && call->bytes > 0 && conversation &&
           !conversation_is_client(conversation) &&
           step->now_us - arrival_us(call) >= OVERSLEPT_US && !thread->awaits_peer &&
           thread->process->load.outbound == 0 &&
           thread->process->latest_call_us == thread->history.latest_us;
}

/* Whether the call leaves its thread with a server to hear from, or a reader to wait for. */
static bool leaves_a_wait(const struct event *call, const struct conversation *conversation)
{
    if (call->op == CLASS_RECV ? call->error == 0 : call->op == CLASS_CLOSE)
        return false;
    return (conversation && conversation_is_client(conversation)) ||
           (call->op == CLASS_SEND &&
            (!conversation || call->error != 0 || transfer_fullness(call) != FULL_NOT));
}

static void add_own_wait(const struct step *step, int64_t waited_us)
{
    struct period *wait = &step->thread->own_wait;

    if (wait->to_us != 0 && wait->to_us == step->thread->history.latest_us)
        wait->to_us = step->now_us;
    else if (waited_us >= SLOW_US)
        *wait = period_ending(step->now_us, waited_us);
}

void unread_note_own_wait(const struct step *step, const struct conversation *conversation,
                          int64_t waited_us)
{
    const struct event *call = step->event;

    if (call->op == CLASS_RECV &&
        (reads_from_child(step, conversation) || polled_past_request(step, conversation)))
        add_own_wait(step, waited_us);
    step->thread->awaits_peer = leaves_a_wait(call, conversation);
    step->thread->process->sends_on_pairs |=
        call->op == CLASS_SEND && is_on_pair(call, conversation);
}

struct usage unread_account(const struct step *step, struct exchange *exchange, int64_t arrived_us)
{
    int64_t unread_us = amount(step->now_us - arrived_us);

    amount_add(&exchange->unread_us, unread_us);
    if (unread_us < NOTICED_US)
        return (struct usage){0};

    struct usage usage = history_since(&step->thread->history, arrived_us);
    struct period period = {arrived_us, step->now_us};
    int64_t busy_us = MIN(usage.busy_us + overlap_us(step->thread->own_wait, period), unread_us);

    amount_add(&exchange->behind_us, unread_us - busy_us);
    if (busy_us >= SLOW_US && busy_us * 2 >= unread_us) {
        int64_t stalled_us = stalled_during(step->workspace, exchange->conversation, period, false);

        exchange_add_stall(exchange, MIN(stalled_us, busy_us));
    }
    usage.runq_us = MIN(usage.runq_us, unread_us);
    return usage;
}
