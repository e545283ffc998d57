/*
 * Reads JSON in place, building no tree: json-c took about as long merely to parse a trace as jq
 * takes to query it. Each function skips the white space before what it reads.
 */
#pragma once

#include "base/buffer.h"
#include "trace/numbers.h"

/* Walks an object or an array. It starts zeroed, and `closed` tells its end from an error. */
struct json_walk {
    bool opened;
    bool closed;
};

/* Stops before the next member's value, which the caller must read. Escapes stay in `key`. */
bool json_next_member(struct scan *scan, struct json_walk *walk, struct scan *key);
bool json_next_item(struct scan *scan, struct json_walk *walk);

/* `text` is UTF-8, in the input or in `scratch`. */
bool json_scan_string(struct scan *scan, struct buffer *scratch, struct scan *text);

bool json_scan_any_int(struct scan *scan, int64_t *value);

/* Also takes a fraction or an exponent, as other tools write them, and rounds. */
static inline bool json_scan_int(struct scan *scan, int64_t *value)
{
    struct scan rest = *scan;

    if (!number_read_short(&rest, value) || (scan_peek(&rest) != ',' && scan_peek(&rest) != '}'))
        return json_scan_any_int(scan, value);
    scan->at = rest.at;
    return true;
}

bool json_skip_value(struct scan *scan);
