#include "trace/writer.h"

#include "base/clock.h"
#include "trace/csv/writer.h"
#include "trace/json/writer.h"
#include "trace/text/writer.h"

static const char *const format_names[] = {[FORMAT_TEXT] = "text",
                                           [FORMAT_JSON] = "json",
                                           [FORMAT_CSV] = "csv",
                                           [FORMAT_RTT] = "rtt",
                                           [FORMAT_HTML] = "html"};

const struct names trace_format_names = {format_names, COUNT_OF(format_names)};

static void add_rtt(const struct writer *writer, const struct event *event, struct buffer *out)
{
    if (!event->tcp.fresh)
        return;
    if (writer->milliseconds)
        buffer_add_int(out, event->tcp.rtt_us / US_PER_MS);
    else
        buffer_add_fixed(out, event->tcp.rtt_us, 3);
    buffer_add_char(out, '\n');
}

void writer_set_zone(struct writer *writer, int64_t utc_offset_s)
{
    writer->utc_offset_s = utc_offset_s;
    writer->second = (struct written_second){0};
}

void writer_add(struct writer *writer, const struct event *event, struct buffer *out)
{
    if (event->type == EVENT_TICK)
        return;
    if (event->type == EVENT_START)
        writer_set_zone(writer, event->utc_offset_s);
    writer->flow |= event->entering;

    switch (writer->format) {
    case FORMAT_TEXT:
        /* A line for each value of an RTT log would only bury the histogram. */
        if (event->type != EVENT_SAMPLE || event->ts_us != 0)
            text_add_record(writer, event, out);
        break;
    case FORMAT_JSON:
        json_add_record(event, out);
        break;
    case FORMAT_CSV:
        csv_add_record(event, writer->utc_offset_s, out);
        break;
    case FORMAT_RTT:
        add_rtt(writer, event, out);
        break;
    case FORMAT_HTML:
        break;
    }
    writer->previous_us = event->ts_us;
}

void writer_forget(struct writer *writer)
{
    writer->previous_us = 0;
}
