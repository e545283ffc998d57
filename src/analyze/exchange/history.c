#include "analyze/exchange/history.h"

static const struct mark *mark_at(const struct history *history, int64_t index)
{
    return &history->marks[index % HISTORY_MARKS];
}

static struct usage extrapolate(const struct history *history, const struct mark *oldest,
                                int64_t from_us)
{
    struct usage known = usage_between(&oldest->total, &history->total);
    int64_t known_us = history->latest_us - oldest->at_us;
    int64_t wanted_us = history->latest_us - from_us;

    return (struct usage){
        amount_scaled(known.calls, wanted_us, known_us),
        amount_scaled(known.busy_us, wanted_us, known_us),
        amount_scaled(known.cpu_us, wanted_us, known_us),
        amount_scaled(known.runq_us, wanted_us, known_us),
    };
}

struct usage history_since(const struct history *history, int64_t from_us)
{
    int64_t oldest = MAX(history->mark_count - HISTORY_MARKS, 0);

    if (from_us >= history->latest_us)
        return (struct usage){0};
    for (int64_t index = history->mark_count - 1; index >= oldest; index--) {
        if (mark_at(history, index)->at_us <= from_us)
            return usage_between(&mark_at(history, index)->total, &history->total);
    }
    return oldest == 0 ? history->total : extrapolate(history, mark_at(history, oldest), from_us);
}
