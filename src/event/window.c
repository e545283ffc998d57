#include "event/window.h"

#include "event/timestamp.h"

static bool scan_moment(struct scan *scan, struct moment *moment)
{
    int64_t offset_s = 0;

    if (scan_char(scan, '@')) {
        moment->kind = MOMENT_UNIX;
        return scan_fixed(scan, 6, &moment->time_us);
    }
    if (memchr(scan->at, '-', scan_left(scan))) {
        moment->kind = MOMENT_LOCAL;
        if (!scan_date_time(scan, &moment->time_us))
            return false;
        if (scan_done(scan))
            return true;
        if (!scan_utc_offset(scan, &offset_s))
            return false;
        *moment = (struct moment){MOMENT_UNIX, moment->time_us - offset_s * US_PER_SECOND};
        return true;
    }
    if (memchr(scan->at, ':', scan_left(scan))) {
        moment->kind = MOMENT_TIME_OF_DAY;
        return scan_time_of_day(scan, &moment->time_us);
    }
    moment->kind = MOMENT_ELAPSED;
    scan_char(scan, '+');
    return scan_duration(scan, &moment->time_us);
}

bool moment_parse(struct moment *moment, const char *text, struct error *error)
{
    struct scan scan = scan_string(text);

    return (scan_moment(&scan, moment) && scan_done(&scan)) ||
           fail_with(error, STATUS_USAGE,
                     "'%s' is not a time into the trace (90s), a time of day (10:15:02), a date "
                     "and time (2026-12-25T10:15:02) or a Unix time (@1798190102)",
                     text);
}

static void anchor(struct moment *moment, const struct event *first)
{
    int64_t start_us = time_of_day_us(first->ts_us, first->utc_offset_s);

    switch (moment->kind) {
    case MOMENT_NONE:
    case MOMENT_UNIX:
        return;
    case MOMENT_ELAPSED:
        moment->time_us += first->ts_us;
        break;
    case MOMENT_TIME_OF_DAY:
        /* 00:30 in a trace that starts at 23:00 is the next day's. */
        if (moment->time_us < start_us - US_PER_DAY / 2)
            moment->time_us += US_PER_DAY;
        moment->time_us += first->ts_us - start_us;
        break;
    case MOMENT_LOCAL:
        moment->time_us -= first->utc_offset_s * US_PER_SECOND;
        break;
    }
    moment->kind = MOMENT_UNIX;
}

void window_anchor(struct window *window, const struct event *first)
{
    struct moment *since = &window->since;
    struct moment *until = &window->until;
    bool is_daily = since->kind == MOMENT_TIME_OF_DAY && until->kind == MOMENT_TIME_OF_DAY;

    anchor(since, first);
    anchor(until, first);
    if (is_daily && until->time_us < since->time_us)
        until->time_us += US_PER_DAY;
    /* Hours that were over before the trace began can only mean the next day's. */
    if (is_daily && until->time_us <= first->ts_us) {
        since->time_us += US_PER_DAY;
        until->time_us += US_PER_DAY;
    }
}

int64_t window_clamp(const struct window *window, int64_t ts_us)
{
    if (window->until.kind != MOMENT_NONE)
        ts_us = MIN(ts_us, window->until.time_us);
    return window->since.kind == MOMENT_NONE ? ts_us : MAX(ts_us, window->since.time_us);
}

bool window_holds(const struct window *window, int64_t ts_us)
{
    return (window->since.kind == MOMENT_NONE || ts_us >= window->since.time_us) &&
           (window->until.kind == MOMENT_NONE || ts_us < window->until.time_us);
}
