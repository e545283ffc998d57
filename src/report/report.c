#include "report/report.h"

#include "report/intervals.h"

struct report {
    struct analysis analysis;
    struct intervals intervals;
    struct notes notes;
    struct report_config config;
    const struct renderer *renderer;
};

struct report *report_create(const struct report_config *config)
{
    static const struct renderer *const renderers[] = {
        [REPORT_TEXT] = &text_renderer,
        [REPORT_JSON] = &json_renderer,
        [REPORT_HTML] = &html_renderer,
    };
    struct report *report = xcalloc(1, sizeof(*report));

    report->config = *config;
    report->renderer = renderers[config->format];
    analysis_init(&report->analysis, config->by, config->format == REPORT_HTML);
    intervals_init(&report->intervals, config, report->renderer);
    return report;
}

void report_destroy(struct report *report)
{
    if (!report)
        return;
    notes_deinit(&report->notes);
    intervals_deinit(&report->intervals);
    analysis_deinit(&report->analysis);
    free(report);
}

static struct rendering rendering_to(const struct report *report, struct buffer *out)
{
    return (struct rendering){out, &report->config, &report->analysis, &report->notes};
}

void report_add(struct report *report, const struct event *event, struct buffer *out)
{
    struct rendering rendering = rendering_to(report, out);

    intervals_advance(&report->intervals, event, &rendering);
    if (event->type == EVENT_TICK)
        return;

    analysis_add(&report->analysis, event);
    if (event->tcp.fresh)
        intervals_add_sample(&report->intervals, event);
}

void report_mark_partial(struct report *report, const char *reason)
{
    notes_add_partial(&report->notes, reason);
}

void report_finish(struct report *report, struct buffer *out)
{
    struct rendering rendering = rendering_to(report, out);

    intervals_flush(&report->intervals, &rendering);
    analysis_finish(&report->analysis);
    notes_conclude(&report->notes, &report->analysis);
    report->renderer->report(&rendering);
}
