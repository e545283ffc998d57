#include "sink/rotation.h"

#include "event/clone.h"
#include "trace/csv/writer.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

/* A line that no record can be, as none has a control character. */
static const char mark[] = {'\0', '\n'};

static const char gzip_ending[] = ".gz";

void rotation_deinit(struct rotation *rotation)
{
    free(rotation->start);
}

void rotation_add_mark(struct buffer *out)
{
    buffer_add(out, mark, sizeof mark);
}

void rotation_add_boundary(struct rotation *rotation, const struct event *event,
                           struct writer *writer, struct buffer *out)
{
    if (event->type == EVENT_START && !rotation->start) {
        rotation->start = event_clone(event);
        rotation->began_us = event->ts_us;
    }
    if (rotation->start && rotation->bytes >= rotation->config.size &&
        rotation->latest_us > rotation->began_us) {
        size_t before = out->length;

        piece_add_stop(writer, rotation->start, rotation->began_us, rotation->latest_us,
                       rotation->call_cost_us, out);
        rotation_add_mark(out);
        /* The caller counts all that it sends, and this much belongs to the old piece. */
        rotation->bytes = -(int64_t)(out->length - before);
        rotation->began_us = rotation->latest_us;
        if (writer->format == FORMAT_CSV)
            csv_add_header(out);
        piece_add_start(writer, rotation->start, rotation->began_us, out);
    }
    rotation->latest_us = MAX(rotation->latest_us, event->ts_us);
}

void rotation_adapt_stop(const struct rotation *rotation, struct event *stop)
{
    if (rotation->start && rotation->began_us > rotation->start->ts_us)
        piece_shorten_stop(stop, rotation->began_us, rotation->call_cost_us);
}

/* As logrotate names them: trace.log.1, or trace.log.1.gz. Number 0 is the file itself. */
static const char *piece_name(struct buffer *out, const struct destination *destination,
                              int64_t number)
{
    size_t stem = strlen(destination->name) - (destination->compresses ? strlen(gzip_ending) : 0);

    out->length = 0;
    buffer_add(out, destination->name, stem);
    if (number > 0)
        buffer_printf(out, ".%lld", (long long)number);
    buffer_add_string(out, destination->name + stem);
    return buffer_string(out);
}

/* The oldest is renamed over. One that someone has taken away is no error. */
static int shift_names(const struct rotation_config *config, const struct destination *destination)
{
    struct buffer from = {0};
    struct buffer to = {0};
    int result = 0;

    for (int64_t number = config->kept - 1; number > 0 && result == 0; number--) {
        if (rename(piece_name(&from, destination, number - 1),
                   piece_name(&to, destination, number)) != 0 &&
            errno != ENOENT)
            result = errno;
    }
    buffer_deinit(&from);
    buffer_deinit(&to);
    return result;
}

int rotation_write(const struct rotation_config *config, struct destination *destination,
                   const char *bytes, size_t length)
{
    for (const char *at; (at = memchr(bytes, mark[0], length));) {
        size_t before = (size_t)(at - bytes);
        int result = before > 0 ? destination_write(destination, bytes, before) : 0;

        if (result == 0)
            result = shift_names(config, destination);
        if (result == 0)
            result = destination_reopen(destination);
        if (result != 0)
            return result;
        bytes += before + sizeof mark;
        length -= before + sizeof mark;
    }
    return length > 0 ? destination_write(destination, bytes, length) : 0;
}
