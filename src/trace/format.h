/* The formats of a trace, and the settings and state with which one is written. */
#pragma once

#include "event/timestamp.h"

#include <stdbool.h>
#include <stdint.h>

enum trace_format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_RTT,
    FORMAT_HTML, /* a report alone: it has no lines */
};

/* The second that the latest line of text was in. A zeroed one holds no time. */
struct written_second {
    int64_t from_us;
    int64_t length_us;
    char text[TIMESTAMP_SECOND_LENGTH];
};

struct writer {
    enum trace_format format;
    bool colour;       /* text */
    bool zeros;        /* text: also write values that are zero */
    bool flow;         /* text: draw the call tree; a record that enters a function sets it */
    bool milliseconds; /* rtt: whole milliseconds */

    /* What earlier records have told a reader. */
    int64_t utc_offset_s;
    int64_t previous_us;

    /* What saves spelling the same thing again. Neither changes what is written. */
    struct written_second second;
    struct phrases *phrases; /* borrowed, from trace/text/phrases.h; or NULL */
};
