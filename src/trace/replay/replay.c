#include "trace/replay/replay.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "trace/replay/freshness.h"
#include "trace/replay/run.h"
#include "trace/replay/runs.h"
#include "trace/trace_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct member {
    const char *path;
    struct stat status;
    struct trace_file file;
    struct error refusal;   /* if it has no records */
    int64_t damaged_before; /* how many of its damaged records have been accounted for */
    bool has_records;
};

struct replay {
    struct member *members;
    size_t count;
    size_t *waiting; /* members that have an event, the earliest last */
    size_t waiting_count;

    const struct replay_client *client;
    struct window window;
    struct freshness freshness;
    struct runs *runs;
    const struct member *current; /* whose record is being taken, or was last */
    bool is_anchored;
    bool any_in_window;
    bool any_outside;
    bool has_damage_outside_runs;
};

/* Among records of one microsecond, a run's start comes first and its stop last. */
static int rank_of(const struct replay *replay, size_t index)
{
    enum event_type type = replay->members[index].file.event->type;
    int stage = type == EVENT_START ? 0 : type == EVENT_STOP ? 3 : type == EVENT_CONN ? 2 : 1;

    return 2 * stage + !runs_continues_piece(replay->runs, index);
}

static bool comes_before(const struct replay *replay, size_t left, size_t right)
{
    int64_t left_us = replay->members[left].file.event->ts_us;
    int64_t right_us = replay->members[right].file.event->ts_us;

    if (left_us != right_us)
        return left_us < right_us;

    int difference = rank_of(replay, left) - rank_of(replay, right);
    return difference != 0 ? difference < 0 : left < right;
}

/* Puts a member that has read an event in its place among those waiting. */
static void enqueue(struct replay *replay, size_t index)
{
    struct member *member = &replay->members[index];
    size_t place = replay->waiting_count++;

    member->file.event->file = member->path;
    runs_expect(replay->runs, index,
                member->file.content == CONTENT_TRACE ? member->file.event : NULL);
    for (; place > 0 && comes_before(replay, replay->waiting[place - 1], index); place--)
        replay->waiting[place] = replay->waiting[place - 1];
    replay->waiting[place] = index;
}

/* A damaged record counts as lost, so that no rule judges by calls with one missing. */
static void account_for_damage(struct replay *replay, size_t index)
{
    struct member *member = &replay->members[index];
    int64_t count = member->file.skipped[UNREAD_DAMAGED].count - member->damaged_before;

    member->damaged_before += count;
    if (count > 0 && !runs_lose(replay->runs, index, count))
        replay->has_damage_outside_runs = true;
}

static bool advance(struct replay *replay, size_t index, struct error *error)
{
    enum read_result result = trace_file_next(&replay->members[index].file, error);

    account_for_damage(replay, index);
    if (result == READ_ONE)
        enqueue(replay, index);
    else if (result == READ_END)
        runs_expect(replay->runs, index, NULL);
    return result != READ_FAILED;
}

static bool add_member(struct replay *replay, const char *path, struct error *error)
{
    bool is_stdin = strcmp(path, "-") == 0;
    int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                      : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return fail(error, "cannot read %s: %s", path, strerror(errno));

    struct member *member = &replay->members[replay->count++];
    member->path = path;
    trace_file_init(&member->file, fd, is_stdin ? "standard input" : path);
    fstat(fd, &member->status);
    for (const struct member *other = replay->members; other < member; other++) {
        if (other->status.st_dev == member->status.st_dev &&
            other->status.st_ino == member->status.st_ino)
            return fail_with(error, STATUS_USAGE,
                             "%s would be counted twice: it is the same file as %s",
                             member->file.lines.name, other->path);
    }
    member->has_records = trace_file_next(&member->file, &member->refusal) == READ_ONE;
    if (!member->has_records && !member->file.may_be_report)
        *error = member->refusal;
    return member->has_records || member->file.may_be_report;
}

static bool lacks_header(const struct member *member)
{
    return member->file.content == CONTENT_TRACE && member->file.event->type != EVENT_START;
}

/*
 * A file with no records passes only where a trace has plainly been cut up, as part of its report.
 */
static bool check_members(const struct replay *replay, struct error *error)
{
    const struct member *empty = NULL;

    for (const struct member *member = replay->members; member < replay->members + replay->count;
         member++) {
        if (lacks_header(member))
            return true;
        if (!empty && !member->has_records)
            empty = member;
    }
    if (empty)
        *error = empty->refusal;
    return !empty;
}

/* A piece of text with no date takes that of the file whose beginning it would follow soonest. */
static void lend_date(const struct replay *replay, struct trace_file *piece)
{
    struct calendar best = {0};
    int64_t best_gap_us = NEVER;

    for (size_t i = 0; i < replay->count; i++) {
        struct calendar calendar;

        if (!replay->members[i].has_records ||
            !trace_file_calendar(&replay->members[i].file, &calendar))
            continue;

        int64_t lender_us = calendar.previous_us;
        calendar_move_near(&calendar, piece->event->ts_us, !lacks_header(&replay->members[i]));
        if (llabs(calendar.previous_us - lender_us) < best_gap_us) {
            best_gap_us = llabs(calendar.previous_us - lender_us);
            best = calendar;
        }
    }
    if (best.running)
        trace_file_borrow_date(piece, &best);
}

static void pass_on(void *context, const struct event *record);

struct replay *replay_create(const struct text_list *files, struct error *error)
{
    struct replay *replay = xcalloc(1, sizeof *replay);
    bool done = true;

    replay->members = xcalloc(files->count, sizeof *replay->members);
    replay->waiting = xcalloc(files->count, sizeof *replay->waiting);
    replay->runs = runs_create(files->count, (struct event_sink){pass_on, replay});
    for (size_t i = 0; done && i < files->count; i++)
        done = add_member(replay, files->items[i], error);
    if (!done || !check_members(replay, error)) {
        replay_destroy(replay);
        return NULL;
    }
    for (size_t i = 0; i < replay->count; i++) {
        if (replay->members[i].file.dating == DATING_NONE)
            lend_date(replay, &replay->members[i].file);
        account_for_damage(replay, i);
        if (replay->members[i].has_records)
            enqueue(replay, i);
    }
    return replay;
}

void replay_destroy(struct replay *replay)
{
    for (size_t i = 0; i < replay->count; i++)
        trace_file_deinit(&replay->members[i].file);
    runs_destroy(replay->runs);
    freshness_deinit(&replay->freshness);
    free(replay->members);
    free(replay->waiting);
    free(replay);
}

const char *replay_rtt_log(const struct replay *replay)
{
    for (size_t i = 0; i < replay->count; i++) {
        if (replay->members[i].file.content == CONTENT_RTT_LOG)
            return replay->members[i].file.lines.name;
    }
    return NULL;
}

void replay_end_on(struct replay *replay, int fd)
{
    for (size_t i = 0; i < replay->count; i++)
        input_end_on(replay->members[i].file.lines.input, fd);
}

static void mark_cut(const struct replay_client *client, const struct trace_file *file)
{
    client->partial(client->context, input_was_interrupted(file->lines.input)
                                         ? "reading was interrupted"
                                         : "the trace is cut off before its end");
}

/* Moves a run's ends into the window. Its cost is known only for the whole, and is left out. */
static void clip_boundary(const struct window *window, struct event *event)
{
    int64_t to_us = window_clamp(window, event->ts_us);
    int64_t length_us = to_us - window_clamp(window, event->ts_us - event->dur_us);

    event->ts_us = MAX(to_us, 0);
    if (length_us == event->dur_us)
        return;
    event->dur_us = length_us;
    stop_forget_costs(event);
}

/* Whether a record other than a start or a stop is in the window. */
static bool admits(struct replay *replay, const struct event *event)
{
    bool is_inside = window_holds(&replay->window, event->ts_us);

    replay->any_in_window |= is_inside;
    replay->any_outside |= !is_inside;
    return is_inside;
}

static bool is_boundary(const struct event *event)
{
    return event->type == EVENT_START || event->type == EVENT_STOP;
}

static void pass_on_altered(struct replay *replay, const struct event *record)
{
    const struct replay_client *client = replay->client;
    const struct trace_file *file = &replay->current->file;
    struct event event = *record;

    event.file = record->file ? record->file : replay->current->path;
    if (event.type == EVENT_START && event.partial && file->calendar.running)
        EVENT_SET(&event, utc_offset_s, file->calendar.utc_offset_s);
    if (!replay->is_anchored)
        window_anchor(&replay->window, &event);
    replay->is_anchored = true;
    if (client->filter->selects)
        freshness_carry(&replay->freshness, &event, filter_accepts_call(client->filter, &event));

    if (is_boundary(&event))
        clip_boundary(&replay->window, &event);
    else if (!admits(replay, &event))
        return;
    if (event.type == EVENT_START && event.partial)
        client->partial(client->context, "the trace has lost its header, and perhaps more");
    if (event.type == EVENT_STOP && event.partial)
        mark_cut(client, file);
    event_emit(&client->sink, &event);
}

static void pass_on(void *context, const struct event *record)
{
    struct replay *replay = context;

    if (is_boundary(record) || !record->file || !replay->is_anchored ||
        replay->client->filter->selects)
        pass_on_altered(replay, record);
    else if (admits(replay, record))
        event_emit(&replay->client->sink, record);
}

#define MAY_COUNT_TWICE "connections and bytes may be counted twice"

static const struct {
    const char *reason;
    const char *advice; /* NULL if the report's note is enough */
} doubt_texts[DOUBT_COUNT] = {
    [DOUBT_ORDER] = {"records are out of order, so " MAY_COUNT_TWICE,
                     "give each piece of a trace as a file of its own"},
    [DOUBT_REPEATS] = {"pieces overlap in a burst of records, so " MAY_COUNT_TWICE,
                       "leave out the piece that repeats another"},
    [DOUBT_APART] = {"a piece with no header is taken for a run of its own; if it is part of "
                     "another, " MAY_COUNT_TWICE,
                     NULL},
    [DOUBT_MISJOINED] =
        {"records of two runs were taken for one, so their connections are confused",
         "read them apart"},
    [DOUBT_GAP] = {"a piece of the trace is missing", NULL},
};

static void tell_of_pieces(const struct replay *replay, const struct notifier *notifier)
{
    const struct runs_findings *findings = runs_findings(replay->runs);
    const struct member *borrower = NULL;

    for (size_t i = 0; i < replay->count; i++) {
        const struct member *member = &replay->members[i];

        if (member->file.dating == DATING_NONE)
            notify(notifier, "%s has no header and so no date; its times are put in 1970",
                   member->file.lines.name);
        if (member->file.dating == DATING_BORROWED && !borrower)
            borrower = member;
    }
    if (borrower)
        notify(notifier,
               "pieces with no date, such as %s, are taken to be within a day of the others",
               borrower->file.lines.name);
    if (findings->headerless_joins > 0)
        notify(notifier,
               "joined %lld %s with no header to the rest of a run; a missing piece would not show",
               (long long)findings->headerless_joins,
               findings->headerless_joins == 1 ? "piece" : "pieces");
    if (findings->overlaps)
        notify(notifier, "left out %lld repeated %s", (long long)findings->repeats,
               findings->repeats == 1 ? "record" : "records");
    for (size_t i = 0; i < DOUBT_COUNT; i++) {
        if (findings->doubts[i] && doubt_texts[i].advice)
            notify(notifier, "%s; %s", doubt_texts[i].reason, doubt_texts[i].advice);
    }
}

static const struct {
    const char *one;
    const char *many;
} skipped_texts[UNREAD_KINDS] = {
    [UNREAD_FOREIGN] = {"line that is not a record", "lines that are not records"},
    [UNREAD_DAMAGED] = {"damaged record", "damaged records"},
    [UNREAD_NEWER] = {"record of an unknown type", "records of unknown types"},
};

static void tell_of_skipped(const struct replay *replay, enum unread_line kind,
                            const struct notifier *notifier)
{
    const struct trace_file *first = NULL;
    int64_t count = 0;

    for (size_t i = 0; i < replay->count; i++) {
        const struct trace_file *file = &replay->members[i].file;

        if (count == 0)
            first = file;
        count += file->skipped[kind].count;
    }
    if (count > 0)
        notify(notifier, "skipped %lld %s (%sline %lld of %s)", (long long)count,
               count == 1 ? skipped_texts[kind].one : skipped_texts[kind].many,
               count == 1 ? "" : "the first is ", (long long)first->skipped[kind].first,
               first->lines.name);
}

void replay_tell(const struct replay *replay, const struct notifier *notifier)
{
    tell_of_pieces(replay, notifier);
    for (enum unread_line kind = UNREAD_FOREIGN; kind < UNREAD_KINDS; kind++)
        tell_of_skipped(replay, kind, notifier);
    if (replay->any_outside && !replay->any_in_window)
        notify(notifier, "no record is within --since and --until");
}

static void take(struct replay *replay, size_t index)
{
    const struct replay_client *client = replay->client;
    const struct trace_file *file = &replay->members[index].file;

    replay->current = &replay->members[index];
    if (file->event->type == EVENT_START && file->event->thinned)
        client->partial(client->context, "-Z or --slower kept lines out of the trace");
    if (file->content == CONTENT_TRACE)
        runs_take(replay->runs, index);
    else
        pass_on(replay, file->event);
}

static void mark_what_is_missing(const struct replay *replay)
{
    const struct replay_client *client = replay->client;

    for (size_t i = 0; i < replay->count; i++) {
        const struct trace_file *file = &replay->members[i].file;

        if (file->lacks_end)
            mark_cut(client, file);
        if (file->skipped[UNREAD_NEWER].count > 0)
            client->partial(client->context, "records of an unknown type were passed over");
    }
    if (replay->has_damage_outside_runs)
        client->partial(client->context, "the trace has a damaged record");
    for (size_t i = 0; i < DOUBT_COUNT; i++) {
        if (runs_findings(replay->runs)->doubts[i])
            client->partial(client->context, doubt_texts[i].reason);
    }
}

bool replay_run(struct replay *replay, const struct replay_client *client, struct error *error)
{
    replay->client = client;
    replay->window = client->window;
    while (replay->waiting_count > 0) {
        size_t earliest = replay->waiting[--replay->waiting_count];

        if (*client->stop)
            return true;
        take(replay, earliest);
        if (!advance(replay, earliest, error))
            return false;
    }
    mark_what_is_missing(replay);
    return true;
}
