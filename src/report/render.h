/* What each format must provide. */
#pragma once

#include "analyze/analysis.h"
#include "report/notes.h"
#include "report/report.h"

/* What a format draws on, and where it writes. */
struct rendering {
    struct buffer *out;
    const struct report_config *config;
    const struct analysis *analysis; /* finished only in the final report */
    const struct notes *notes;
};

struct interval {
    int64_t number; /* from 1 */
    struct period period;
    struct rtt_groups rtt;
};

struct renderer {
    void (*interval)(const struct rendering *rendering,
                     const struct interval *interval); /* or NULL */
    void (*report)(const struct rendering *rendering);
};

extern const struct renderer text_renderer, json_renderer, html_renderer;
