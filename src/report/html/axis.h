/* The axes of the page's charts. Things are placed in percent, so a chart fits any width. */
#pragma once

#include "analyze/amounts.h"
#include "base/buffer.h"

enum axis_kind {
    AXIS_LOGARITHMIC, /* durations */
    AXIS_ELAPSED,     /* durations, from 0 */
    AXIS_CLOCK,
};

struct axis {
    enum axis_kind kind;
    int64_t low;
    int64_t high; /* above low */
    int64_t utc_offset_s;
};

/* With round ends, and room beyond both values. */
struct axis axis_logarithmic(int64_t lowest_us, int64_t highest_us);

/* From 0 to 100. */
double axis_percent(const struct axis *axis, double value);

/* Grid lines over the whole of the enclosing <svg>, and labels beyond its bottom or left edge. */
void axis_put_across(struct buffer *out, const struct axis *axis);
void axis_put_upward(struct buffer *out, const struct axis *axis);

/* Opens a <rect> that covers the period, up to its last attribute. It is never too thin to see. */
void axis_open_bar(struct buffer *out, const struct axis *axis, struct period period,
                   const char *classes, int top, int height);
