#include "sink/trace_output.h"

#include "trace/csv/writer.h"
#include "trace/text/phrases.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

static void report_failure(struct trace_output *output, const char *reason)
{
    struct error error;

    if (atomic_exchange(&output->failed, true))
        return;
    fail(&error, "cannot write to %s: %s; the trace is incomplete", output->destination.name,
         reason);
    console_error(output->console, error.message);
}

static void on_failure(void *context, int error_number)
{
    struct trace_output *output = context;
    bool reader_left = error_number == EPIPE || error_number == ECONNRESET ||
                       (error_number == EIO && output->destination.is_terminal);

    if (!reader_left)
        report_failure(output, strerror(error_number));
    output->ended = true;
    eventfd_write(output->stop_fd, 1);
}

static int write_file(void *context, const char *bytes, size_t length)
{
    struct trace_output *output = context;

    if (output->abandoned)
        return 0;
    return rotation_write(&output->rotation.config, &output->destination, bytes, length);
}

static bool rotates(const struct trace_output *output)
{
    return output->rotation.config.size > 0;
}

static bool start_queue(struct trace_output *output, bool can_wait, struct error *error)
{
    struct queue_config config = {
        .fd = output->destination.fd,
        .lossless = can_wait || destination_is_file(&output->destination),
        .write = output->destination.compresses || rotates(output) ? write_file : NULL,
        .on_failure = on_failure,
        .context = output,
    };

    output->stop_fd = eventfd(0, EFD_CLOEXEC);
    if (output->stop_fd < 0)
        return fail(error, "cannot make an eventfd: %s", strerror(errno));
    output->queue = queue_create(&config, error);
    if (!output->queue)
        close(output->stop_fd);
    return output->queue != NULL;
}

bool trace_output_open(struct trace_output *output, const struct output_config *config,
                       struct console *console, struct error *error)
{
    *output = (struct trace_output){.console = console,
                                    .writer = config->writer,
                                    .appends = config->destination.append,
                                    .rotation.config = config->rotation};
    if (!destination_open(&output->destination, &config->destination, error))
        return false;
    output->writer.colour = wants_colour(output->destination.fd);
    if (!start_queue(output, config->can_wait, error)) {
        destination_close(&output->destination);
        return false;
    }
    if (output->writer.format == FORMAT_TEXT)
        output->writer.phrases = phrases_create();
    return true;
}

bool trace_output_close(struct trace_output *output)
{
    /* A source that failed half-way has left lines behind. */
    if (!output->ended)
        queue_drain(output->queue);
    queue_destroy(output->queue);
    int result = destination_close(&output->destination);
    if (result != 0)
        report_failure(output, strerror(result));
    close(output->stop_fd);
    phrases_destroy(output->writer.phrases);
    buffer_deinit(&output->text);
    buffer_deinit(&output->report);
    rotation_deinit(&output->rotation);
    return !output->failed;
}

bool trace_output_takes_report(const struct trace_output *output, struct report_config *config)
{
    switch (output->writer.format) {
    case FORMAT_TEXT:
        config->format = REPORT_TEXT;
        config->colour = output->writer.colour;
        break;
    case FORMAT_JSON:
        config->format = REPORT_JSON;
        break;
    case FORMAT_CSV:
        config->format = REPORT_CSV;
        break;
    case FORMAT_HTML:
        config->format = REPORT_HTML;
        break;
    case FORMAT_RTT:
        /* The log holds samples alone, so the report goes to standard error unless that is it. */
        if (destination_shares(&output->destination, STDERR_FILENO) &&
            !output->destination.is_terminal)
            return false;
        config->format = REPORT_TEXT;
        config->colour = wants_colour(STDERR_FILENO);
        break;
    }
    return true;
}

static inline bool send_text(struct trace_output *output, int64_t records,
                             enum queue_priority priority)
{
    bool sent = output->text.length == 0 || output->ended ||
                queue_put(output->queue, output->text.data, output->text.length, records, priority);

    output->rotation.bytes += (int64_t)output->text.length;
    output->text.length = 0;
    return sent;
}

static void begin(struct trace_output *output)
{
    if (output->begun)
        return;
    output->begun = true;

    /* A restarted service must not empty what its last run saw. */
    if (rotates(output) && !output->appends && output->destination.status.st_size > 0) {
        output->destination.replaces = false;
        rotation_add_mark(&output->text);
    }
    output->rotation.bytes = output->appends ? output->destination.status.st_size : 0;

    int result = destination_begin(&output->destination);
    if (result != 0)
        on_failure(output, result);
    bool continues = output->appends && output->destination.status.st_size > 0;
    if (output->writer.format == FORMAT_CSV && !continues)
        csv_add_header(&output->text);
    send_text(output, 0, PRIORITY_REPORT);
}

static void add_lost(struct trace_output *output)
{
    struct event lost = {.type = EVENT_LOST, .ts_us = output->latest_us};

    EVENT_SET(&lost, count, output->dropped);
    writer_forget(&output->writer);
    writer_add(&output->writer, &lost, &output->text);
}

void trace_output_skip_event(struct trace_output *output, const struct event *event)
{
    begin(output);
    if (event->type == EVENT_START)
        writer_set_zone(&output->writer, event->utc_offset_s);
    output->latest_us = event->ts_us;
}

void trace_output_put_event(struct trace_output *output, const struct event *event)
{
    trace_output_skip_event(output, event);
    if (event->type == EVENT_STOP && !event->file) {
        output->stop = *event;
        rotation_adapt_stop(&output->rotation, &output->stop);
        return;
    }

    if (rotates(output))
        rotation_add_boundary(&output->rotation, event, &output->writer, &output->text);

    /* An RTT log cannot hold a `lost` record, so its losses add up to one notice. */
    int64_t owned_up = output->writer.format == FORMAT_RTT ? 0 : output->dropped;
    if (owned_up > 0)
        add_lost(output);
    size_t before = output->text.length;
    writer_add(&output->writer, event, &output->text);
    int64_t own = output->text.length > before;

    if (send_text(output, owned_up + own, PRIORITY_LINE))
        output->dropped -= owned_up;
    else
        output->dropped += own;
}

static void add_report(struct trace_output *output, const struct buffer *report)
{
    if (report->length == 0)
        return;
    if (output->writer.format == FORMAT_RTT)
        console_put(output->console, report->data, report->length);
    else
        buffer_add(&output->text, report->data, report->length);
}

static bool keep_place(void *context)
{
    struct trace_output *output = context;

    begin(output);
    output->rotation.bytes += output->interval_bytes;
    output->interval_bytes = 0;
    if (output->writer.format == FORMAT_RTT || queue_keep_place(output->queue))
        return true;
    output->dropped++;
    return false;
}

static void fill_place(void *context, const struct buffer *interval)
{
    struct trace_output *output = context;

    if (output->writer.format == FORMAT_RTT) {
        add_report(output, interval);
        return;
    }
    output->interval_bytes = (int64_t)interval->length;
    queue_fill_place(output->queue, interval->data, interval->length);
}

static void put_report(void *context, const struct buffer *report)
{
    buffer_add(&((struct trace_output *)context)->report, report->data, report->length);
}

struct report_output trace_output_for_report(struct trace_output *output)
{
    return (struct report_output){keep_place, fill_place, put_report, output};
}

void trace_output_finish(struct trace_output *output)
{
    struct notifier notifier = console_notifier(output->console);

    begin(output);
    if (!queue_drain(output->queue))
        output->dropped += queue_discard(output->queue);
    if (output->ended && !output->failed)
        return;

    if (output->dropped > 0 && output->writer.format == FORMAT_RTT)
        notify(&notifier, "%lld samples were dropped, as %s was not read in time",
               (long long)output->dropped, output->destination.name);
    else if (output->dropped > 0)
        add_lost(output);
    if (output->stop.type == EVENT_STOP)
        writer_add(&output->writer, &output->stop, &output->text);
    add_report(output, &output->report);
    send_text(output, 0, PRIORITY_REPORT);

    if (!queue_drain(output->queue)) {
        report_failure(output, "nothing is reading it");
        output->ended = true;
    }
}

/* The writers may be in mid-call, so their descriptors are led elsewhere rather than closed. */
void trace_output_abandon(struct trace_output *output)
{
    output->abandoned = true;

    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (null < 0)
        return;
    dup3(null, output->destination.fd, O_CLOEXEC);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
    close(null);
}

void trace_output_hurry(struct trace_output *output)
{
    queue_hurry(output->queue);
}
