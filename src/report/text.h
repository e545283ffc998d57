/* The parts of the text report. No line of theirs starts with text from the trace. */
#pragma once

#include "report/render.h"
#include "report/table.h"

enum text_style {
    STYLE_PLAIN,
    STYLE_HEADING,
    STYLE_FAINT,
    STYLE_WARNING,
};

/* Escapes `text`, and styles it if there is colour. */
void text_put(const struct rendering *rendering, enum text_style style, const char *text);

/* The same in whole lines, for tcptrace's own words. */
void text_put_wrapped(const struct rendering *rendering, enum text_style style, const char *indent,
                      const char *text);

void text_put_findings(const struct rendering *rendering);
void text_put_table(const struct rendering *rendering, const struct table *table);

/* One block for the whole, or one for each group. */
void text_put_rtt(const struct rendering *rendering, const struct rtt_groups *rtt);

/* A histogram titled "KEY = VALUE", without the empty rows before its first value. */
void text_put_latency(const struct rendering *rendering, const char *key, const char *value,
                      const struct histogram *histogram);
