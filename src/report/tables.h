/* The report's tables. Each has at most `limit` rows and "other"; one that does not apply has none.
 */
#pragma once

#include "analyze/analysis.h"
#include "report/table.h"

typedef struct table table_builder(const struct analysis *analysis, size_t limit);

table_builder budget_table, peer_table, worst_connection_table, slowest_connection_table,
    rtt_group_table;
table_builder call_table_by_name, call_table_by_error, call_table_by_site, lookup_table,
    function_table;

/* All of them, in the report's order, and then NULL. */
extern table_builder *const report_tables[];

#define TABLE_OF(title_text, order_text, section_name, column_array, limit) \
    ((struct table){.title = (title_text),                                  \
                    .order = (order_text),                                  \
                    .section = (section_name),                              \
                    .columns = (column_array),                              \
                    .column_count = COUNT_OF(column_array),                 \
                    .row_limit = (limit)})
