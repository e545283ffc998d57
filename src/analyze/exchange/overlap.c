#include "analyze/exchange/overlap.h"

#include "analyze/exchange/storage.h"

/* A connection that opens with so many writes may be sending as many requests. */
#define SUSPECT_PIECES 3

/* Larger pieces of one size are more likely to be one message, written through a buffer. */
#define LIKE_PIECE_BYTES 500

#define REFILL_TIMES 2
#define REFILL_PERCENT 2

/* After so many strict turns, an earlier sign is taken for a pushed message or a coincidence. */
#define CALM_TURNS 50

static void suspect(struct conversation *conversation)
{
    conversation->unsure = true;
    conversation->calm_turns = 0;
}

static void count_sign(struct conversation *conversation)
{
    struct conversation_extras *extras = edit_conversation_extras(conversation);

    extras->overlap_signs += extras->overlap_signs < INT32_MAX;
    if (!conversation_is_two_way(conversation) || extras->overlap_signs > 1)
        suspect(conversation);
    conversation->multiplexed |=
        extras->overlap_signs >= OVERLAP_TIMES &&
        reaches_percent(extras->overlap_signs, OVERLAP_PERCENT, conversation->turns);
}

/* Small pieces that are apart in time. */
static bool is_separate_message(const struct step *step, const struct exchange *exchange,
                                int64_t gap_us)
{
    return gap_us >= SEPARATE_US && exchange->last_piece_bytes <= PREAMBLE_BYTES &&
           step->event->bytes <= PREAMBLE_BYTES &&
           exchange->conversation->unsent != UNSENT_BACKLOG &&
           exchange->request_bytes <=
               (int64_t)(exchange->extras->request_pauses + 1) * 4 * PREAMBLE_BYTES;
}

static bool are_alike(int64_t bytes, int64_t other_bytes)
{
    return MAX(bytes, other_bytes) <= LIKE_PIECE_BYTES &&
           MAX(bytes, other_bytes) * 7 <= MIN(bytes, other_bytes) * 8;
}

/* Two pieces in a row, each as large as the whole of the request before. */
static bool repeats_a_request(const struct step *step, const struct exchange *exchange)
{
    int64_t whole_bytes = exchange->conversation->past_turns[0].request_bytes;
    bool filled_the_buffer =
        step->event->op == CLASS_RECV && step->event->bytes == step->event->size;

    return exchange->pieces == 1 && !filled_the_buffer &&
           are_alike(exchange->last_piece_bytes, whole_bytes) &&
           are_alike(step->event->bytes, whole_bytes);
}

void overlap_add_request_piece(const struct step *step, struct exchange *exchange, int64_t gap_us)
{
    struct conversation *conversation = exchange->conversation;
    bool is_sign = repeats_a_request(step, exchange);

    if (conversation_is_client(conversation) && conversation->answered < HELLO_EXCHANGES &&
        exchange->pieces + 1 >= SUSPECT_PIECES && exchange->request_bytes <= PREAMBLE_BYTES)
        suspect(conversation);
    if (is_separate_message(step, exchange, gap_us)) {
        edit_extras(exchange)->request_pauses += exchange->extras->request_pauses < INT32_MAX;
        conversation->has_request_pause = true;
        is_sign |= exchange->extras->request_pauses <= OVERLAP_TIMES + 1 &&
                   (exchange->extras->request_pauses > 1 || conversation->has_reply_pause ||
                    step->event->bytes == exchange->last_piece_bytes);
    }
    if (is_sign)
        count_sign(conversation);
}

void overlap_add_reply_pause(struct exchange *exchange)
{
    struct conversation *conversation = exchange->conversation;

    conversation->has_reply_pause = true;
    if (conversation->has_request_pause ||
        (conversation->unsure && exchange->extras->reply_pauses > 0))
        count_sign(conversation);
}

static bool are_in_proportion(int64_t first, int64_t second, int64_t third, int64_t fourth)
{
    return first * fourth == second * third;
}

/*
 * A client that keeps several requests open sends one for each reply, which looks like strict
 * turns. But when two replies come together, two requests follow: the size of a request then
 * follows that of the reply before it, where in strict turns a reply follows its request.
 */
static bool refills_a_window(const struct conversation *conversation, int64_t request_bytes)
{
    struct turn_sizes last = conversation->past_turns[0];
    struct turn_sizes older = conversation->past_turns[1];
    int64_t larger = MAX(request_bytes, last.request_bytes);
    int64_t smaller = MIN(request_bytes, last.request_bytes);

    return smaller > 0 && last.reply_bytes > 0 && larger <= UINT16_MAX &&
           larger * 4 >= smaller * 5 &&
           are_in_proportion(request_bytes, last.request_bytes, last.reply_bytes,
                             older.reply_bytes) &&
           !are_in_proportion(last.request_bytes, older.request_bytes, last.reply_bytes,
                              older.reply_bytes);
}

void overlap_begin_reply(struct exchange *exchange, bool came_too_soon)
{
    struct conversation *conversation = exchange->conversation;

    if (came_too_soon)
        count_sign(conversation);
    if (!refills_a_window(conversation, exchange->request_bytes))
        return;
    suspect(conversation);

    struct conversation_extras *extras = edit_conversation_extras(conversation);
    extras->overlap_refills += extras->overlap_refills < INT32_MAX;
    conversation->multiplexed |=
        extras->overlap_refills >= REFILL_TIMES &&
        reaches_percent(extras->overlap_refills, REFILL_PERCENT, conversation->turns);
}

static uint16_t size_or_zero(int64_t bytes)
{
    return bytes <= UINT16_MAX ? (uint16_t)bytes : 0;
}

void overlap_end_turn(const struct exchange *exchange)
{
    struct conversation *conversation = exchange->conversation;
    struct turn_sizes *turns = conversation->past_turns;

    if (conversation->unsure && ++conversation->calm_turns == CALM_TURNS)
        conversation->unsure = conversation->run->coverage.may_lack_calls;
    turns[1] = turns[0];
    turns[0] = (struct turn_sizes){size_or_zero(exchange->request_bytes),
                                   size_or_zero(exchange->reply_bytes)};
}
