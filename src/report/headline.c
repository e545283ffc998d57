#include "report/headline.h"

#include "base/units.h"

#include <inttypes.h>

#define NAMES_SHOWN 3

/* A trace that has lost its header, and so its date, is replayed as if in January 1970. */
#define UNDATED_BEFORE_US INT64_C(1000000000000)

/* The first few distinct commands. */
static void add_commands(struct buffer *out, const struct capped_table *processes)
{
    const char *names[NAMES_SHOWN];
    size_t count = 0;
    const struct process_stats *process = NULL;

    CAPPED_TABLE_FOREACH (processes, process) {
        bool is_new = process->comm != NULL;

        for (size_t i = 0; is_new && i < count; i++)
            is_new = strcmp(names[i], process->comm) != 0;
        if (!is_new)
            continue;
        if (count == NAMES_SHOWN) {
            buffer_add_string(out, " and others");
            return;
        }
        buffer_printf(out, "%s%s", count > 0 ? ", " : "", process->comm);
        names[count++] = process->comm;
    }
    if (count == 0)
        buffer_add_string(out, "unnamed");
}

void headline_subject(struct buffer *out, const struct overview *overview)
{
    const struct capped_table *processes = &overview->processes;
    const struct process_stats *first = capped_table_next(processes, NULL);

    if (!first)
        return;
    if (overview->runs > 1)
        buffer_printf(out, "%" PRId64 " runs of ", overview->runs);
    add_commands(out, processes);
    if (processes->other)
        buffer_printf(out, " (over %zu processes)", processes->type->limit);
    else if (capped_table_count(processes) > 1)
        buffer_printf(out, " (%zu processes)", capped_table_count(processes));
    else
        buffer_printf(out, " (pid %" PRId64 ")", first->pid);
}

int64_t traced_us(const struct overview *overview)
{
    return overview->runs > 1 && overview->running == 0 && overview->recorded_us > 0
               ? overview->recorded_us
               : period_us(overview->span);
}

/* Puts a comma after whatever has been added since `start`. */
static void separate(struct buffer *out, size_t start)
{
    if (out->length > start)
        buffer_add_string(out, ", ");
}

void headline_setting(struct buffer *out, const struct overview *overview)
{
    size_t start = out->length;
    bool dated = overview->span.from_us >= UNDATED_BEFORE_US;

    if (overview->hostname)
        buffer_printf(out, "on %s", overview->several_hosts ? "several hosts" : overview->hostname);
    if (overview->span.from_us > 0) {
        separate(out, start);
        duration_format(out, traced_us(overview));
        buffer_add_string(out, " from ");
        if (dated) {
            date_format(out, overview->span.from_us, overview->utc_offset_s);
            buffer_add_char(out, ' ');
        }
        time_of_day_format(out, overview->span.from_us, overview->utc_offset_s, 0);
        if (dated) {
            buffer_add_char(out, ' ');
            zone_format(out, overview->utc_offset_s);
        }
    }
    if (overview->engine && overview->runs <= 1) {
        separate(out, start);
        buffer_printf(out, "%s engine", overview->engine);
    }
}

static void add_count(struct buffer *out, size_t start, int64_t count, const char *noun)
{
    if (count == 0)
        return;
    separate(out, start);
    plural_format(out, count, noun);
}

/* No bytes may mean only that -e hid that direction. */
static void add_size(struct buffer *out, size_t start, int64_t bytes, const char *verb)
{
    if (bytes == 0)
        return;
    separate(out, start);
    size_format(out, bytes);
    buffer_add_string(out, verb);
}

void headline_totals(struct buffer *out, const struct totals *totals)
{
    const struct peer_totals *peers = &totals->connections.peers;
    size_t start = out->length;

    add_count(out, start, peers->traffic.connections, "connection");
    add_count(out, start, peers->failed, "failed connect");
    add_size(out, start, peers->traffic.tx_bytes, " sent");
    add_size(out, start, peers->traffic.rx_bytes, " received");
    add_count(out, start, peers->traffic.retrans, "retransmit");
    add_count(out, start, totals->calls.calls, "call");
    add_count(out, start, totals->calls.errors, "error");
    add_count(out, start, totals->lookups.latency.count, "DNS lookup");
}

void headline_finding_cause(struct buffer *out, const struct finding *finding)
{
    if (finding->because == finding->rule)
        buffer_printf(out, "because of the %s above", finding->because->kind);
    else
        buffer_printf(out, "because of %s", finding->because->kind);
}

void headline_finding_cost(struct buffer *out, const struct finding *finding)
{
    size_t start = out->length;

    if (finding->cost_us > 0) {
        buffer_add_string(out, "cost ");
        duration_format(out, finding->cost_us);
    }
    if (finding->share > 0)
        buffer_printf(out, ", %d%%", finding->share);
    if (finding->because) {
        separate(out, start);
        headline_finding_cause(out, finding);
    }
}

void headline_finding_examples(struct buffer *out, const struct finding *finding,
                               int64_t utc_offset_s)
{
    size_t start = out->length;

    for (size_t i = 0; i < finding->example_count; i++) {
        separate(out, start);
        if (finding->examples[i].conn > 0)
            buffer_printf(out, "#%" PRId64 " ", finding->examples[i].conn % CONNS_PER_RUN);
        buffer_add_string(out, "at ");
        time_of_day_format(out, finding->examples[i].ts_us, utc_offset_s, 3);
    }
}
