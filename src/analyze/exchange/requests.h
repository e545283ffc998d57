/* Finds a conversation's exchanges in what --requests decoded, where turns.h would guess them. */
#pragma once

#include "analyze/exchange/conversation.h"

/* requests_add(), for a call that has `request_news`. */
bool requests_add_news(const struct step *step, struct conversation *conversation,
                       int64_t unsent_us);

/* Takes what turns_add() takes. Returns false if the call was not decoded, and is left to that. */
static inline bool requests_add(const struct step *step, struct conversation *conversation,
                                int64_t unsent_us)
{
    if (!step->event->request_news)
        return conversation->extras->decoded != NULL;
    return requests_add_news(step, conversation, unsent_us);
}
