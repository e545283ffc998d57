#include "analyze/overview.h"

#define FILE_LIMIT 10000
#define PROCESS_LIMIT 1000

struct file_stats {
    struct ledger_row row;
    struct origin origin;
    int64_t latest_pid;
};

static void deinit_process(void *row)
{
    free(((struct process_stats *)row)->comm);
}

static const struct ledger_type file_ledger = {sizeof(struct file_stats), FILE_LIMIT, NULL, NULL};
static const struct ledger_type process_ledger = {sizeof(struct process_stats), PROCESS_LIMIT, NULL,
                                                  deinit_process};

char *keep_text(const char *text)
{
    if (!text || !*text)
        return NULL;

    size_t length = strnlen(text, LEDGER_KEY_MAX);
    return memcpy(xcalloc(length + 1, 1), text, length);
}

void overview_init(struct overview *overview)
{
    *overview = (struct overview){.files = {&file_ledger}, .processes = {&process_ledger}};
}

void overview_deinit(struct overview *overview)
{
    ledger_clear(&overview->files);
    ledger_clear(&overview->processes);
    free(overview->engine);
    free(overview->hostname);
    free(overview->kernel);
    free(overview->filters);
}

static void add_start(struct overview *overview, const struct event *event)
{
    enum {
        SECONDS_PER_DAY = 86400
    };

    overview->running++;
    if (event->engine && strcmp(event->engine, "poll") == 0) {
        overview->polled = true;
        keep_highest(&overview->poll_interval_us, event->poll_interval_us);
    }
    if (overview->started) {
        if (overview->hostname && event->hostname &&
            strcmp(overview->hostname, event->hostname) != 0)
            overview->several_hosts = true;
        return;
    }
    overview->started = true;
    overview->engine = keep_text(event->engine);
    overview->hostname = keep_text(event->hostname);
    overview->kernel = keep_text(event->kernel);
    overview->filters = keep_text(event->filters);
    overview->utc_offset_s = event->utc_offset_s % SECONDS_PER_DAY;
}

static void add_stop(struct overview *overview, const struct event *event)
{
    overview->running = MAX(overview->running - 1, 0);
    amount_add(&overview->recorded_us, event->dur_us);
    amount_add(&overview->cpu_us, event->cpu_us);
    amount_add(&overview->held_us, event->held_us);
    amount_add(&overview->stops, event->stops);
    keep_highest(&overview->probe_us, event->probe_us);
}

static void add_process(struct overview *overview, struct file_stats *file,
                        const struct event *event)
{
    int64_t key[] = {file->origin.run, event->pid};
    struct process_stats *process = ledger_get(&overview->processes, key, sizeof(key));

    file->latest_pid = event->pid;
    process->pid = event->pid;
    if (!process->comm)
        process->comm = keep_text(event->comm);
}

const struct origin *overview_add(struct overview *overview, const struct event *event)
{
    const char *name = event->file ? event->file : "";
    struct file_stats *file = ledger_get(&overview->files, name, strlen(name));

    if (file->origin.run == 0 || event->type == EVENT_START) {
        file->origin.run = ++overview->runs;
        file->origin.in_file++;
        file->origin.file = event->file ? file->row.key : NULL;
        file->latest_pid = 0;
    }
    keep_lowest(&overview->span.from_us, event->ts_us);
    keep_highest(&overview->span.to_us, event->ts_us);

    if (event->type == EVENT_START)
        add_start(overview, event);
    else if (event->type == EVENT_STOP)
        add_stop(overview, event);
    else if (event->type == EVENT_LOST)
        amount_add(&overview->lost, event->count);
    else if (event->pid > 0 && event->pid != file->latest_pid)
        add_process(overview, file, event);
    return &file->origin;
}

void origin_format(struct buffer *out, const struct overview *overview, const struct origin *origin)
{
    if (overview->runs <= 1)
        return;
    if (origin->file)
        buffer_printf(out, "@%s", origin->file);
    if (origin->in_file > 1) {
        buffer_add_char(out, '#');
        buffer_add_int(out, origin->in_file);
    }
}
