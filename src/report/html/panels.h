/* The page's panels. Each writes nothing if it has nothing to show. */
#pragma once

#include "report/render.h"
#include "report/table.h"

void html_put_findings(const struct rendering *rendering);
void html_put_heat_map(const struct rendering *rendering);

/* `min_rtt_us` is marked unless it is 0. */
void html_put_histogram(const struct rendering *rendering, const char *title,
                        const struct histogram *histogram, int64_t min_rtt_us);

void html_put_peer_ranges(const struct rendering *rendering);
void html_put_group_ranges(const struct rendering *rendering);
void html_put_waterfall(const struct rendering *rendering);
void html_put_table(const struct rendering *rendering, const struct table *table);
