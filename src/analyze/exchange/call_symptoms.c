#include "analyze/exchange/call_symptoms.h"

#include "analyze/exchange/records.h"

#include <errno.h>

static void emit(const struct step *step, enum symptom_kind kind, int64_t count, int64_t dur_us)
{
    struct event event = symptom_of_call(step->event, kind, count, dur_us);

    event_emit(&step->workspace->out, &event);
}

static bool met_a_limit(const struct event *call)
{
    /* The resolver connects UDP sockets only to learn which addresses it can use. */
    if (call->error == EADDRNOTAVAIL)
        return call->proto == PROTO_TCP && call->op == CLASS_CONNECT;
    return call->error == EMFILE || call->error == ENFILE || call->error == ENOBUFS;
}

/* A Unix socket's full queue gives EAGAIN. A missing one is how libraries probe for daemons. */
static bool was_refused(const struct event *call)
{
    return call->proto == PROTO_UNIX && call->op == CLASS_CONNECT &&
           (call->error == EAGAIN || call->error == ECONNREFUSED);
}

static bool got_nothing(const struct event *call)
{
    return call->error == EAGAIN ||
           (call->op == CLASS_RECV && call->error == 0 && call->ret == 0 && call->size > 0);
}

/* An event loop also reads until EAGAIN, but gets something or sleeps between one and the next. */
static void look_for_spin(const struct step *step)
{
    struct spin *spin = &step->thread->spin;
    int64_t spun_us = step->now_us - spin->from_us;

    if (!got_nothing(step->event)) {
        spin->calls = 0;
    } else if (spin->calls == 0) {
        *spin = (struct spin){1, step->now_us};
    } else if (++spin->calls >= SPIN_CALLS && spun_us >= SPIN_STRETCH_US) {
        if (spun_us <= spin->calls * SPIN_GAP_US)
            emit(step, SYMPTOM_SPIN, spin->calls, spun_us);
        spin->calls = 0;
    }
}

void call_symptoms_add_fruitless(const struct step *step)
{
    look_for_spin(step);
    if (met_a_limit(step->event))
        emit(step, SYMPTOM_LIMIT, 1, 0);
    else if (was_refused(step->event))
        emit(step, SYMPTOM_REFUSED, 1, 0);
}
