/*
 * Times as people read them. A trace carries its own offset from UTC, so nothing here depends on
 * the time zone of the machine that reads it.
 */
#pragma once

#include "base/buffer.h"
#include "base/clock.h"
#include "event/scan.h"

#define US_PER_HOUR (3600 * US_PER_SECOND)
#define US_PER_DAY (24 * US_PER_HOUR)

/* The year 9000. */
#define TIMESTAMP_MAX (INT64_C(221845392000) * US_PER_SECOND)
#define UTC_OFFSET_MAX_S 86399

/* From 0 to US_PER_DAY - 1. */
int64_t time_of_day_us(int64_t ts_us, int64_t utc_offset_s);

#define TIMESTAMP_SECOND_LENGTH (sizeof "10:15:02" - 1)

/* The second in which a time of day falls, as "10:15:02" with no NUL. */
void timestamp_put_second(char text[TIMESTAMP_SECOND_LENGTH], int64_t time_us);

/* "2026-12-25T10:15:02.100000+01:00" */
void timestamp_format(struct buffer *out, int64_t ts_us, int64_t utc_offset_s);

/* "10:15", "10:15:02" or "10:15:02.1". */
bool scan_time_of_day(struct scan *scan, int64_t *time_us);

/* "2026-12-25", then optionally T or a space and a time of day; read as if it were UTC. */
bool scan_date_time(struct scan *scan, int64_t *time_us);

/* "Z", "+01:00" or "+0100". */
bool scan_utc_offset(struct scan *scan, int64_t *utc_offset_s);
