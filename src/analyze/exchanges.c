#include "analyze/exchanges.h"

static void offer(struct exchanges *exchanges, bool target_asked, struct exchange exchange)
{
    struct exchange *slowest = &exchanges->slowest[target_asked ? ROLE_CLIENT : ROLE_SERVER];

    if (exchange.request.to_us != 0 && exchange_us(&exchange) > exchange_us(slowest))
        *slowest = exchange;
}

static void end_turn(struct exchanges *exchanges)
{
    offer(exchanges, !exchanges->sending,
          (struct exchange){exchanges->previous_turn, exchanges->turn, false});
    exchanges->previous_turn = exchanges->turn;
}

void exchanges_add(struct exchanges *exchanges, bool sending, struct period call)
{
    if (exchanges->turn.to_us == 0 || sending != exchanges->sending) {
        end_turn(exchanges);
        exchanges->sending = sending;
        /* Until a receive returns, it is waiting and not receiving. */
        exchanges->turn.from_us =
            MAX(sending ? call.from_us : call.to_us, exchanges->previous_turn.to_us);
    }
    exchanges->turn.to_us = MAX(call.to_us, exchanges->turn.from_us);
}

void exchanges_finish(struct exchanges *exchanges, int64_t end_us)
{
    end_turn(exchanges);
    if (end_us >= exchanges->turn.to_us)
        offer(exchanges, exchanges->sending,
              (struct exchange){exchanges->turn, {end_us, end_us}, true});
}
