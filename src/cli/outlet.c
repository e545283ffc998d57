#include "cli/outlet.h"

#include "output/csv.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

static void report_failure(struct outlet *outlet, const char *reason)
{
    struct error error;

    if (atomic_exchange(&outlet->failed, true))
        return;
    fail(&error, "cannot write to %s: %s; the trace is incomplete", outlet->destination.name,
         reason);
    console_error(outlet->console, error.message);
}

static void on_failure(void *context, int error_number)
{
    struct outlet *outlet = context;
    bool reader_left = error_number == EPIPE || error_number == ECONNRESET ||
                       (error_number == EIO && outlet->destination.is_terminal);

    if (!reader_left)
        report_failure(outlet, strerror(error_number));
    outlet->ended = true;
    eventfd_write(outlet->stop_fd, 1);
}

static int write_compressed(void *context, const char *bytes, size_t length)
{
    return destination_compress(&((struct outlet *)context)->destination, bytes, length);
}

static bool start_queue(struct outlet *outlet, struct error *error)
{
    struct queue_config config = {
        .fd = outlet->destination.fd,
        .lossless =
            OPTION_GIVEN(outlet->options, READ) || destination_is_file(&outlet->destination),
        .write = outlet->options->gzip ? write_compressed : NULL,
        .on_failure = on_failure,
        .context = outlet,
    };

    outlet->stop_fd = eventfd(0, EFD_CLOEXEC);
    if (outlet->stop_fd < 0)
        return fail(error, "cannot make an eventfd: %s", strerror(errno));
    outlet->queue = queue_create(&config, error);
    if (!outlet->queue)
        close(outlet->stop_fd);
    return outlet->queue != NULL;
}

bool outlet_open(struct outlet *outlet, const struct options *options, struct console *console,
                 struct error *error)
{
    *outlet = (struct outlet){
        .options = options,
        .console = console,
        .has_lines = !OPTION_GIVEN(options, SUMMARY_ONLY) && options->format != FORMAT_HTML,
        .writer = {.format = options->format,
                   .zeros = OPTION_GIVEN(options, VERBOSE),
                   .flow = OPTION_GIVEN(options, FLOW),
                   .milliseconds = OPTION_GIVEN(options, MILLISECONDS)},
    };
    if (!destination_open(&outlet->destination, options, error))
        return false;
    outlet->writer.colour = wants_colour(outlet->destination.fd);
    if (start_queue(outlet, error))
        return true;
    destination_close(&outlet->destination);
    return false;
}

bool outlet_close(struct outlet *outlet)
{
    /* A source that failed half-way has left lines behind. */
    if (!outlet->ended)
        queue_drain(outlet->queue);
    queue_destroy(outlet->queue);
    int result = destination_close(&outlet->destination);
    if (result != 0)
        report_failure(outlet, strerror(result));
    close(outlet->stop_fd);
    buffer_deinit(&outlet->text);
    return !outlet->failed;
}

bool outlet_takes_report(const struct outlet *outlet, struct report_config *config)
{
    *config = outlet->options->report;
    switch (outlet->options->format) {
    case FORMAT_TEXT:
        config->format = REPORT_TEXT;
        config->colour = outlet->writer.colour;
        break;
    case FORMAT_JSON:
    case FORMAT_CSV:
        config->format = REPORT_JSON;
        break;
    case FORMAT_HTML:
        config->format = REPORT_HTML;
        break;
    case FORMAT_RTT:
        /* The log holds samples alone, so the report goes to standard error unless that is it. */
        if (destination_shares(&outlet->destination, STDERR_FILENO) &&
            !outlet->destination.is_terminal)
            return false;
        config->format = REPORT_TEXT;
        config->colour = wants_colour(STDERR_FILENO);
        break;
    }
    return !OPTION_GIVEN(outlet->options, NO_SUMMARY);
}

static bool send_text(struct outlet *outlet, int64_t records, enum queue_priority priority)
{
    bool sent = outlet->text.length == 0 || outlet->ended ||
                queue_put(outlet->queue, outlet->text.data, outlet->text.length, records, priority);

    outlet->text.length = 0;
    return sent;
}

static void begin(struct outlet *outlet)
{
    if (outlet->begun)
        return;
    outlet->begun = true;

    int result = destination_begin(&outlet->destination);
    if (result != 0)
        on_failure(outlet, result);
    bool continues =
        OPTION_GIVEN(outlet->options, APPEND) && outlet->destination.status.st_size > 0;
    if (outlet->options->format == FORMAT_CSV && !continues)
        csv_add_header(&outlet->text);
    send_text(outlet, 0, PRIORITY_REPORT);
}

static void add_lost(struct outlet *outlet)
{
    struct event lost = {.type = EVENT_LOST, .ts_us = outlet->latest_us};

    EVENT_SET(&lost, count, outlet->dropped);
    writer_forget(&outlet->writer);
    writer_add(&outlet->writer, &lost, &outlet->text);
}

void outlet_put_event(struct outlet *outlet, const struct event *event)
{
    begin(outlet);
    if (event->type == EVENT_START)
        outlet->writer.utc_offset_s = event->utc_offset_s;
    outlet->latest_us = event->ts_us;
    if (!outlet->has_lines)
        return;

    /* An RTT log cannot hold a `lost` record, so its losses add up to one notice. */
    int64_t owned_up = outlet->options->format == FORMAT_RTT ? 0 : outlet->dropped;
    if (owned_up > 0)
        add_lost(outlet);
    size_t before = outlet->text.length;
    writer_add(&outlet->writer, event, &outlet->text);
    int64_t own = outlet->text.length > before;

    if (send_text(outlet, owned_up + own, PRIORITY_LINE))
        outlet->dropped -= owned_up;
    else
        outlet->dropped += own;
}

static void add_report(struct outlet *outlet, const struct buffer *report)
{
    if (report->length == 0)
        return;
    if (outlet->options->format == FORMAT_RTT)
        console_put(outlet->console, report->data, report->length);
    else if (outlet->options->format == FORMAT_CSV)
        csv_add_report(report->data, report->length, outlet->writer.utc_offset_s, &outlet->text);
    else
        buffer_add(&outlet->text, report->data, report->length);
}

void outlet_put_intervals(struct outlet *outlet, const struct buffer *histograms)
{
    begin(outlet);
    add_report(outlet, histograms);
    if (!send_text(outlet, 1, PRIORITY_NOTICE))
        outlet->dropped++;
}

void outlet_finish(struct outlet *outlet, const struct event *stop, const struct buffer *report)
{
    struct notifier notifier = console_notifier(outlet->console);

    begin(outlet);
    if (!queue_drain(outlet->queue))
        outlet->dropped += queue_discard(outlet->queue);
    if (outlet->ended && !outlet->failed)
        return;

    if (outlet->dropped > 0 && outlet->options->format == FORMAT_RTT)
        notify(&notifier, "%lld samples were dropped, as %s was not read in time",
               (long long)outlet->dropped, outlet->destination.name);
    else if (outlet->dropped > 0)
        add_lost(outlet);
    if (stop && outlet->has_lines)
        writer_add(&outlet->writer, stop, &outlet->text);
    add_report(outlet, report);
    send_text(outlet, 0, PRIORITY_REPORT);

    if (!queue_drain(outlet->queue)) {
        report_failure(outlet, "nothing is reading it");
        outlet->ended = true;
    }
}

void outlet_hurry(struct outlet *outlet)
{
    queue_hurry(outlet->queue);
}
