/* The verdict and the findings, which open the page. */
#include "base/units.h"
#include "report/headline.h"
#include "report/html/markup.h"
#include "report/html/panels.h"

#include <inttypes.h>

static void put_cost(struct buffer *out, int64_t cost_us, int64_t highest_us)
{
    buffer_add_string(out, "<div class=\"cost\">");
    if (cost_us > 0) {
        duration_format(out, cost_us);
        buffer_printf(out, "<i style=\"width:%" PRId64 "%%\"></i>", cost_us * 100 / highest_us);
    }
    buffer_add_string(out, "</div>");
}

/* page.js makes each lead to what it names. */
static void put_leads(const struct rendering *rendering, const struct finding *finding)
{
    struct buffer *out = rendering->out;

    if (finding->example_count == 0 && !finding->suspect.symptoms)
        return;
    buffer_add_string(out, "<p class=\"caveat leads\"><b>See:</b>");
    if (finding->suspect.symptoms) {
        buffer_add_string(out, " <button data-narrow=\"");
        html_text(out, finding->subject.data);
        buffer_add_string(out, "\">its connections</button>");
    }
    for (size_t i = 0; i < finding->example_count; i++) {
        const struct example *example = &finding->examples[i];

        buffer_printf(out, " <button data-moment=\"%" PRId64 "\">", example->ts_us);
        if (example->conn > 0)
            buffer_printf(out, "#%" PRId64 " ", example->conn % CONNS_PER_RUN);
        if (example->conn >= CONNS_PER_RUN)
            buffer_printf(out, "of run %" PRId64 " ", example->conn / CONNS_PER_RUN + 1);
        buffer_add_string(out, "at ");
        time_of_day_format(out, example->ts_us, rendering->overview->utc_offset_s, 3);
        buffer_add_string(out, "</button>");
    }
    buffer_add_string(out, "</p>");
}

static void put_text(const struct rendering *rendering, const struct finding *finding)
{
    struct buffer *out = rendering->out;

    html_put_paragraph(out, "<p>", finding->text.data);
    if (finding->doubt)
        html_put_paragraph(out, "<p><b>Unsure:</b> ", finding->doubt);
    put_leads(rendering, finding);
}

static void put_finding(const struct rendering *rendering, size_t index, int64_t highest_us)
{
    const struct findings *findings = rendering->findings;
    struct buffer *out = rendering->out;
    const struct finding *finding = &findings->items[index];

    buffer_add_string(out, "<li>");
    put_cost(out, finding->cost_us, highest_us);
    buffer_printf(out, "<div><h3><code>%s</code> ", finding->rule->kind);
    html_text(out, finding->subject.data);
    if (finding->file) {
        buffer_add_string(out, " <small>in ");
        html_text(out, finding->file);
        buffer_add_string(out, "</small>");
    }
    if (finding->others > 0) {
        buffer_add_string(out, " <small>and ");
        count_format(out, finding->others);
        buffer_add_string(out, " more like it</small>");
    }
    if (finding->because) {
        buffer_add_string(out, " <small>");
        headline_finding_cause(out, finding);
        buffer_add_string(out, "</small>");
    }
    buffer_add_string(out, "</h3>");
    put_text(rendering, finding);
    if (!finding->because && !findings_repeat_kind(findings, index)) {
        html_put_paragraph(out, "<p><b>Try:</b> ", finding->advice);
        html_put_paragraph(out, "<p class=\"caveat\"><b>But:</b> ", finding->rule->caveat);
    }
    buffer_add_string(out, "</div></li>\n");
}

void html_put_findings(const struct rendering *rendering)
{
    const struct findings *findings = rendering->findings;
    struct buffer *out = rendering->out;
    int64_t highest_us = 0;

    html_open_panel(out, "wide findings", "Verdict",
                    name_of(&verdict_status_names, (int)rendering->verdict->status));
    html_put_paragraph(out, "<p class=\"verdict\">", rendering->verdict->reason.data);
    for (size_t i = 0; i < findings->count; i++)
        keep_highest(&highest_us, findings->items[i].cost_us);
    if (findings->count > 0) {
        buffer_add_string(out, "<ol>");
        for (size_t i = 0; i < findings->count; i++)
            put_finding(rendering, i, highest_us);
        buffer_add_string(out, "</ol>");
    }
    html_close_panel(out);
}
