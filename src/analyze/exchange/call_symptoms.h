/* Symptoms that single calls show, on any kind of socket: limits, refusals and spinning. */
#pragma once

#include "analyze/exchange/conversation.h"

/* Takes a call that failed or returned 0. */
void call_symptoms_add_fruitless(const struct step *step);

/* Takes every call, before its thread has counted it. */
static inline void call_symptoms_add(const struct step *step)
{
    if (step->event->error != 0 || step->event->ret == 0)
        call_symptoms_add_fruitless(step);
    else
        step->thread->spin.calls = 0;
}
