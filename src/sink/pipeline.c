#include "sink/pipeline.h"

#include "analyze/exchange/builder.h"

#define PREVIEW_US US_PER_SECOND

struct pipeline {
    struct pipeline_config config;
    struct analysis *analysis; /* NULL if no sink reads it */
    struct builder *builder;   /* NULL if nothing would take its records */
    struct buffer filters;
    int64_t previewed_us;
    bool limits_sockets;
    size_t sink_count;
    struct sink *sinks[];
};

/* `shown` may be NULL. `counted` goes to the sinks that read what the analysis does. */
static void show_as(struct pipeline *pipeline, const struct event *shown,
                    const struct event *counted)
{
    for (size_t i = 0; i < pipeline->sink_count; i++) {
        struct sink *sink = pipeline->sinks[i];
        const struct event *event = sink->reads_built ? counted : shown;

        if (event)
            sink->put(sink, event, pipeline->analysis);
    }
}

static void show(struct pipeline *pipeline, const struct event *event)
{
    show_as(pipeline, event, event);
}

static void count(struct pipeline *pipeline, const struct event *event)
{
    if (pipeline->analysis)
        analysis_add(pipeline->analysis, event);
}

static bool selects_exchanges(const struct pipeline_config *config)
{
    return config->filter->selects && config->filter->selection.exchanges;
}

/* The builder's records count whether or not they are shown. */
static void put_built(void *context, const struct event *event)
{
    struct pipeline *pipeline = context;
    bool is_shown = selects_exchanges(&pipeline->config) ||
                    (pipeline->config.with_exchanges && event->type == EVENT_EXCHANGE);

    show_as(pipeline, is_shown ? event : NULL, event);
    count(pipeline, event);
}

struct pipeline *pipeline_create(const struct pipeline_config *config, struct sink *const *sinks,
                                 size_t sink_count)
{
    struct pipeline *pipeline = xcalloc(1, sizeof(*pipeline) + sink_count * sizeof(struct sink *));
    bool with_totals = false;
    bool with_timeline = false;

    pipeline->config = *config;
    pipeline->limits_sockets = filter_limits_sockets(config->filter);
    pipeline->sink_count = sink_count;
    for (size_t i = 0; i < sink_count; i++) {
        pipeline->sinks[i] = sinks[i];
        with_totals |= sinks[i]->reads_totals;
        with_timeline |= sinks[i]->reads_timeline;
    }
    if (with_totals)
        pipeline->analysis = analysis_create(config->by, with_timeline);
    if (with_totals || config->with_exchanges || selects_exchanges(config))
        pipeline->builder =
            builder_create((struct event_sink){put_built, pipeline}, config->filter);
    return pipeline;
}

void pipeline_destroy(struct pipeline *pipeline)
{
    if (pipeline->builder)
        builder_destroy(pipeline->builder);
    for (size_t i = 0; i < pipeline->sink_count; i++)
        pipeline->sinks[i]->destroy(pipeline->sinks[i]);
    if (pipeline->analysis)
        analysis_destroy(pipeline->analysis);
    buffer_deinit(&pipeline->filters);
    free(pipeline);
}

void pipeline_mark_partial(struct pipeline *pipeline, const char *reason)
{
    if (pipeline->analysis)
        analysis_mark_partial(pipeline->analysis, reason);
}

/* Adds to `start` what this run leaves out. */
static void put_start(struct pipeline *pipeline, const struct event *event)
{
    const char *earlier = event->filters ? event->filters : "";
    const char *own = pipeline->config.filter_options;
    struct event start = *event;

    pipeline->filters.length = 0;
    buffer_printf(&pipeline->filters, "%s%s%s", earlier, *earlier && *own ? " " : "", own);
    EVENT_SET(&start, filters, buffer_string(&pipeline->filters));
    if (pipeline->config.decodes_requests)
        EVENT_SET(&start, requests, true);
    show(pipeline, &start);
    count(pipeline, &start);
}

/* What tracing cost is worked out from the calls, so a trace that hides them must be told it. */
static void put_stop(struct pipeline *pipeline, const struct event *event, int64_t call_cost_us)
{
    struct event stop = *event;

    if (call_cost_us > 0 && !EVENT_HAS(event, call_cost_us))
        EVENT_SET(&stop, call_cost_us, call_cost_us);
    if (pipeline->analysis)
        analysis_set_call_cost(pipeline->analysis, stop.call_cost_us);
    show_as(pipeline, selects_exchanges(&pipeline->config) ? &stop : event, &stop);
    count(pipeline, &stop);
}

static int64_t next_tick_us(const struct pipeline *pipeline)
{
    int64_t due_us = 0;

    for (size_t i = 0; i < pipeline->sink_count; i++)
        keep_lowest(&due_us, pipeline->sinks[i]->tick_due_us);
    return due_us;
}

/* A quiet exchange then falls in the same interval whether or not the source has ticks. */
static void tick_until(struct pipeline *pipeline, int64_t now_us)
{
    for (int64_t due_us = 0, done_us = 0;
         (due_us = next_tick_us(pipeline)) > done_us && due_us <= now_us &&
         builder_awaits_quiet(pipeline->builder);
         done_us = due_us) {
        struct event tick = {.type = EVENT_TICK, .ts_us = due_us};

        builder_add(pipeline->builder, &tick);
        show(pipeline, &tick);
    }
}

static void list_event(void *list, const struct event *event)
{
    event_list_add(list, event);
}

static void preview_hung(struct pipeline *pipeline, int64_t now_us)
{
    pipeline->previewed_us = now_us;
    for (size_t i = 0; i < pipeline->sink_count; i++) {
        struct sink *sink = pipeline->sinks[i];
        struct event_list requests = {0};

        if (!sink->put_hung)
            continue;
        builder_preview(pipeline->builder, now_us, (struct event_sink){list_event, &requests});
        sink->put_hung(sink, &requests);
    }
}

static bool is_tick_due(const struct pipeline *pipeline, int64_t now_us)
{
    for (size_t i = 0; i < pipeline->sink_count; i++) {
        int64_t due_us = pipeline->sinks[i]->tick_due_us;

        if (due_us > 0 && due_us <= now_us)
            return true;
    }
    return false;
}

/* Returns what tracing a call has cost, as builder_add() does. */
static int64_t build(struct pipeline *pipeline, const struct event *event)
{
    if (is_tick_due(pipeline, event->ts_us))
        tick_until(pipeline, event->ts_us);

    int64_t call_cost_us = builder_add(pipeline->builder, event);
    if (amount(event->ts_us) - pipeline->previewed_us >= PREVIEW_US)
        preview_hung(pipeline, amount(event->ts_us));
    return call_cost_us;
}

static void put(void *context, const struct event *event)
{
    struct pipeline *pipeline = context;
    const struct filter *filter = pipeline->config.filter;

    if (pipeline->limits_sockets && !filter_accepts_socket(filter, event))
        return;

    int64_t call_cost_us = pipeline->builder ? build(pipeline, event) : 0;
    if (pipeline->analysis && event->type == EVENT_SYSCALL)
        analysis_set_call_cost(pipeline->analysis, call_cost_us);

    if (event->type == EVENT_START) {
        put_start(pipeline, event);
    } else if (event->type == EVENT_STOP) {
        put_stop(pipeline, event, call_cost_us);
    } else if (event->type != EVENT_PLAINTEXT && filter_accepts_call(filter, event)) {
        show(pipeline, event);
        count(pipeline, event);
    }
}

struct event_sink pipeline_input(struct pipeline *pipeline)
{
    return (struct event_sink){put, pipeline};
}

void pipeline_finish(struct pipeline *pipeline)
{
    struct totals *snapshot = pipeline->analysis ? xcalloc(1, sizeof(*snapshot)) : NULL;

    if (pipeline->builder)
        builder_finish(pipeline->builder);
    if (snapshot)
        analysis_snapshot(pipeline->analysis, snapshot);
    for (size_t i = 0; i < pipeline->sink_count; i++) {
        if (pipeline->sinks[i]->finish)
            pipeline->sinks[i]->finish(pipeline->sinks[i], snapshot);
    }
    if (snapshot)
        totals_deinit(snapshot);
    free(snapshot);
}
