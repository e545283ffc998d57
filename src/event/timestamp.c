#include "event/timestamp.h"

#include "base/digits.h"

#include <stdlib.h>

#define TM_FIRST_YEAR 1900

int64_t time_of_day_us(int64_t ts_us, int64_t utc_offset_s)
{
    int64_t time_us = (ts_us + utc_offset_s * US_PER_SECOND) % US_PER_DAY;

    return time_us < 0 ? time_us + US_PER_DAY : time_us;
}

static void add_part(struct buffer *out, char before, int64_t value, size_t width)
{
    buffer_add_char(out, before);
    buffer_add_padded(out, (uint64_t)value, width);
}

void timestamp_put_second(char text[TIMESTAMP_SECOND_LENGTH], int64_t time_us)
{
    uint32_t seconds = (uint32_t)(time_us / US_PER_SECOND);

    text = digits_put_short(text, seconds / 3600, 2);
    *text++ = ':';
    text = digits_put_short(text, seconds / 60 % 60, 2);
    *text++ = ':';
    digits_put_short(text, seconds % 60, 2);
}

static void add_time_of_day(struct buffer *out, int64_t time_us)
{
    timestamp_put_second(buffer_reserve(out, TIMESTAMP_SECOND_LENGTH), time_us);
    out->length += TIMESTAMP_SECOND_LENGTH;
    add_part(out, '.', time_us % US_PER_SECOND, 6);
}

void timestamp_format(struct buffer *out, int64_t ts_us, int64_t utc_offset_s)
{
    int64_t time_us = time_of_day_us(ts_us, utc_offset_s);
    time_t midnight = (ts_us - time_us) / US_PER_SECOND + utc_offset_s;
    int64_t offset = labs(utc_offset_s);
    struct tm date = {0};

    gmtime_r(&midnight, &date);
    buffer_add_int(out, date.tm_year + TM_FIRST_YEAR);
    add_part(out, '-', date.tm_mon + 1, 2);
    add_part(out, '-', date.tm_mday, 2);
    buffer_add_char(out, 'T');
    add_time_of_day(out, time_us);
    add_part(out, utc_offset_s < 0 ? '-' : '+', offset / 3600, 2);
    add_part(out, ':', offset / 60 % 60, 2);
    if (offset % 60 != 0)
        add_part(out, ':', offset % 60, 2);
}

bool scan_time_of_day(struct scan *scan, int64_t *time_us)
{
    int64_t hours = 0;
    int64_t minutes = 0;
    int64_t rest_us = 0;

    if (!scan_digits(scan, 23, &hours) || !scan_char(scan, ':') || !scan_digits(scan, 59, &minutes))
        return false;
    if (scan_char(scan, ':') && (!scan_fixed(scan, 6, &rest_us) || rest_us >= 60 * US_PER_SECOND))
        return false;
    *time_us = (hours * 60 + minutes) * 60 * US_PER_SECOND + rest_us;
    return true;
}

bool scan_date_time(struct scan *scan, int64_t *time_us)
{
    int64_t year = 0;
    int64_t month = 0;
    int64_t day = 0;

    if (!scan_digits(scan, 9000, &year) || year < 1969 || !scan_char(scan, '-') ||
        !scan_digits(scan, 12, &month) || !scan_char(scan, '-') || !scan_digits(scan, 31, &day))
        return false;

    struct tm date = {
        .tm_year = (int)year - TM_FIRST_YEAR, .tm_mon = (int)month - 1, .tm_mday = (int)day};
    time_t midnight = timegm(&date);
    /* timegm() moves a day that does not exist into another month. */
    if (date.tm_mon != month - 1)
        return false;

    *time_us = 0;
    if ((scan_char(scan, 'T') || scan_char(scan, ' ')) && !scan_time_of_day(scan, time_us))
        return false;
    *time_us += midnight * US_PER_SECOND;
    return true;
}

static bool scan_two_digits(struct scan *scan, int64_t most, int64_t *value)
{
    struct scan pair = {scan->at, scan->at + MIN(scan_left(scan), 2)};

    scan->at = pair.end;
    return scan_left(&pair) == 2 && scan_digits(&pair, most, value) && scan_done(&pair);
}

bool scan_utc_offset(struct scan *scan, int64_t *utc_offset_s)
{
    int64_t hours = 0;
    int64_t minutes = 0;
    int64_t seconds = 0;

    *utc_offset_s = 0;
    if (scan_char(scan, 'Z'))
        return true;
    bool west = scan_char(scan, '-');
    if ((!west && !scan_char(scan, '+')) || !scan_two_digits(scan, 23, &hours))
        return false;
    scan_char(scan, ':');
    if (!scan_two_digits(scan, 59, &minutes) ||
        (scan_char(scan, ':') && !scan_two_digits(scan, 59, &seconds)))
        return false;
    *utc_offset_s = ((hours * 60 + minutes) * 60 + seconds) * (west ? -1 : 1);
    return true;
}
