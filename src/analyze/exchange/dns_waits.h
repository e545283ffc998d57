/*
 * Counts waits for name servers as upstream time. A lookup that fails gets its `dns` record only
 * once no retry has followed, and so after its request has been answered. Its wait is taken from
 * the calls on its socket instead, where that can be told by its port.
 */
#pragma once

#include "analyze/exchange/conversation.h"

static inline bool dns_waits_concern(const struct step *step)
{
    return step->event->proto == PROTO_UDP || step->event->type == EVENT_DNS ||
           step->workspace->dns_answer.wait.to_us != 0;
}

/* Takes every record that concerns it, before anything else does. */
void dns_waits_add(const struct step *step);
