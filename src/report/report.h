/*
 * The report: takes every event that passed the filters, and renders what they add up to. It reads
 * no clock and no file, so equal events give equal bytes, and its memory is bounded.
 */
#pragma once

#include "analyze/group_key.h"
#include "base/buffer.h"
#include "event/event.h"

/* Starts the first line of the text report and of each interval's block, and no other line. */
#define REPORT_TEXT_MARK "=== tcptrace "

enum report_format {
    REPORT_TEXT,
    REPORT_JSON,
    REPORT_HTML,
};

enum histogram_layout {
    LAYOUT_BCC,
    LAYOUT_MM,
};

struct report_config {
    enum report_format format;
    enum group_key by;
    enum histogram_layout layout;
    bool milliseconds;
    bool colour;
    int64_t interval_us; /* 0: no interval histograms */
};

struct report;

struct report *report_create(const struct report_config *config);
void report_destroy(struct report *report);

/*
 * Counts one event. The histograms of any intervals that ended before it are appended to `out`, to
 * be written ahead of the event's own line. A merged replay has several `start` and `stop` records.
 */
void report_add(struct report *report, const struct event *event, struct buffer *out);

/* Says that records are missing, with a reason that completes "This report is partial: ". */
void report_mark_partial(struct report *report, const char *reason);

/* Appends the last interval, if there is one, and the final report. */
void report_finish(struct report *report, struct buffer *out);
