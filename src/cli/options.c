#include "cli/options.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "capture/engines.h"
#include "cli/arguments.h"
#include "cli/conflicts.h"

#include <getopt.h>
#include <stdlib.h>
#include <strings.h>

#define DEFAULT_POLL_INTERVAL_US (100 * US_PER_MS)

#define GZIP_ENDING ".gz"

/* What getopt_long() returns for a long option: its id, moved past every letter. */
#define LONG_BASE 256

struct getopt_tables {
    char letters[2 * OPTION_COUNT + 3];
    struct option names[OPTION_COUNT + 1];
};

static void fill_tables(struct getopt_tables *tables)
{
    /* Stop at the command, and tell a missing argument from an unknown option. */
    char *letter = stpcpy(tables->letters, "+:");

    for (int id = 0; id < OPTION_COUNT; id++) {
        const struct option_info *info = &option_table[id];

        tables->names[id] = (struct option){
            info->name, info->argument ? required_argument : no_argument, NULL, LONG_BASE + id};
        if (info->letter)
            *letter++ = info->letter;
        if (info->letter && info->argument)
            *letter++ = ':';
    }
}

static enum option_id option_for(int code)
{
    if (code >= LONG_BASE)
        return (enum option_id)(code - LONG_BASE);

    enum option_id id = 0;
    while (id < OPTION_COUNT - 1 && option_table[id].letter != code)
        id++;
    return id;
}

static bool refuse(int code, const char *word, struct error *error)
{
    if (code == ':')
        return fail_with(error, STATUS_USAGE, "%s needs an argument: %s", word,
                         option_table[option_for(optopt)].argument);
    if (optopt >= LONG_BASE)
        return fail_with(error, STATUS_USAGE, "--%s takes no argument",
                         option_table[option_for(optopt)].name);
    if (optopt != 0)
        return fail_with(error, STATUS_USAGE, "unknown option -%c (see --help)", optopt);
    return fail_with(error, STATUS_USAGE, "unknown or ambiguous option %s (see --help)", word);
}

static bool take_option(struct options *options, int code, struct error *error)
{
    enum option_id id = option_for(code);
    const struct option_info *info = &option_table[id];
    struct error cause;

    options->given |= OPTION_BIT(id);
    if (option_apply(options, id, info->argument ? optarg : NULL, &cause))
        return true;
    /* The parser of -e names it. */
    if (id == OPTION_TRACE)
        return fail_with(error, cause.status, "%s", cause.message);
    if (code < LONG_BASE)
        return fail_with(error, cause.status, "-%c: %s", code, cause.message);
    return fail_with(error, cause.status, "--%s: %s", info->name, cause.message);
}

/* Files after -r, or the pids of an unquoted -p $(pidof NAME). Options may follow them. */
static bool is_operand(const struct options *options, const char *word)
{
    return OPTION_GIVEN(options, READ) ||
           (OPTION_GIVEN(options, ATTACH) && *word && word[strspn(word, "0123456789")] == '\0');
}

static bool take_operand(struct options *options, const char *word, struct error *error)
{
    return option_apply(options, OPTION_GIVEN(options, READ) ? OPTION_READ : OPTION_ATTACH, word,
                        error);
}

static bool take_words(struct options *options, int argc, char **argv, struct error *error)
{
    struct getopt_tables tables = {0};

    fill_tables(&tables);
    optind = 0;
    for (;;) {
        int before = MAX(optind, 1);
        int code = getopt_long(argc, argv, tables.letters, tables.names, NULL);

        if (code == '?' || code == ':')
            return refuse(code, argv[optind - 1], error);
        if (code != -1) {
            if (!take_option(options, code, error))
                return false;
        } else if (optind < argc && optind == before && is_operand(options, argv[optind])) {
            if (!take_operand(options, argv[optind++], error))
                return false;
        } else {
            break;
        }
    }
    while (optind < argc && OPTION_GIVEN(options, READ))
        options->file_names[options->files.count++] = argv[optind++];
    if (optind < argc)
        options->live.command = argv + optind;
    return true;
}

static bool ends_with(const char *name, size_t length, const char *ending)
{
    size_t size = strlen(ending);

    return length >= size && strncasecmp(name + length - size, ending, size) == 0;
}

static enum trace_format format_of_file(const char *name, size_t length)
{
    static const struct {
        const char *extension;
        enum trace_format format;
    } known[] = {{".json", FORMAT_JSON}, {".jsonl", FORMAT_JSON}, {".ndjson", FORMAT_JSON},
                 {".csv", FORMAT_CSV},   {".html", FORMAT_HTML},  {".htm", FORMAT_HTML}};

    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (ends_with(name, length, known[i].extension))
            return known[i].format;
    }
    return FORMAT_TEXT;
}

static bool settle_output(struct options *options, struct error *error)
{
    static const char *const other_compressors[] = {".xz", ".zst", ".bz2", ".zip"};
    const char *name = options->output ? options->output : "";
    size_t length = strlen(name);

    for (size_t i = 0; i < COUNT_OF(other_compressors); i++) {
        if (ends_with(name, length, other_compressors[i]))
            return fail_with(error, STATUS_USAGE, "-o: tcptrace cannot write %s files; use %s",
                             other_compressors[i], GZIP_ENDING);
    }
    options->gzip = ends_with(name, length, GZIP_ENDING);
    if (!OPTION_GIVEN(options, FORMAT))
        options->format = format_of_file(name, length - (options->gzip ? strlen(GZIP_ENDING) : 0));
    return true;
}

/* A child is born in its parent's cgroup, and following it misses none of its calls. */
static bool selects_children(const struct options *options)
{
    return OPTION_GIVEN(options, ALL) ||
           ((OPTION_GIVEN(options, CGROUP) || OPTION_GIVEN(options, CONTAINER)) &&
            !OPTION_GIVEN(options, ATTACH) && !OPTION_GIVEN(options, COMM) &&
            !OPTION_GIVEN(options, LISTENER));
}

static void settle(struct options *options)
{
    struct live_config *live = &options->live;

    /* A replay shows all that was recorded, `setup` included, unless -e says otherwise. */
    if (!options->filter.selects) {
        options->filter.selection = selection_default();
        options->filter.selects = !OPTION_GIVEN(options, READ);
    }
    options->report.milliseconds = OPTION_GIVEN(options, MILLISECONDS);

    live->tls = OPTION_GIVEN(options, TLS);
    live->requests = OPTION_GIVEN(options, REQUESTS) || live->tls;
    options->filter.selection.exchanges |= live->requests;
    live->selection = selection_to_capture(&options->filter.selection);
    live->filter = &options->filter;
    live->selectors.all = OPTION_GIVEN(options, ALL);
    live->wants_places =
        options->report.by == GROUP_CGROUP || options->report.by == GROUP_CONTAINER;
    live->follow_forks = OPTION_GIVEN(options, FOLLOW) || selects_children(options);
    live->seccomp = OPTION_GIVEN(options, SECCOMP);
    live->verbose = OPTION_GIVEN(options, VERBOSE);
    live->shows_progress = (options->given & VIEW_OPTIONS) || OPTION_GIVEN(options, INTERVAL);
    live->needs_only_report = OPTION_GIVEN(options, SUMMARY_ONLY) && !live->command &&
                              !OPTION_GIVEN(options, TRACE) && !OPTION_GIVEN(options, FLIGHT) &&
                              !live->requests;
    live->stacks = OPTION_GIVEN(options, STACK);
    live->flow = OPTION_GIVEN(options, FLOW);
    live->resolver = OPTION_GIVEN(options, RESOLVER);
    live->tick_us = options->report.interval_us;
    /* An exchange is written once its connection has been quiet, which takes a tick to notice. */
    if (live->tick_us == 0 && (live->selection.exchanges || OPTION_GIVEN(options, SLOWER) ||
                               OPTION_GIVEN(options, FAILED_ONLY)))
        live->tick_us = US_PER_SECOND / 2;
    /* The views need ticks whatever -i is, so a longer interval may be written a little late. */
    if ((options->given & VIEW_OPTIONS) &&
        (live->tick_us == 0 || live->tick_us > US_PER_SECOND / 2))
        live->tick_us = US_PER_SECOND / 2;
}

static void settle_engine(struct options *options)
{
    struct live_config *live = &options->live;
    struct error unused;

    if (live->selectors.all) {
        live->engine_is_automatic |= !OPTION_GIVEN(options, ENGINE);
        while (!(engines[live->fallback]->abilities & ABILITY_ALL))
            live->fallback++;
    }
    /* With --all the options may need more than the fallback has. */
    live->has_fallback = conflicts_allow_engine(options, live->fallback, &unused);
    for (size_t i = 0; live->engine_is_automatic && i < ENGINE_COUNT; i++) {
        if ((engines[i]->abilities & NEEDS_PRIVILEGE) &&
            (conflicts_allow_engine(options, i, &live->engine_conflict) ||
             (live->selectors.all && !live->has_fallback)))
            live->engine = i;
    }
    if (live->selectors.all && live->engine_is_automatic && live->engine == 0)
        live->engine = live->fallback;
}

static bool check_window(const struct window *window, struct error *error)
{
    /* One time of day can precede another and still come after it, past midnight. */
    bool comparable = window->since.kind == window->until.kind &&
                      window->since.kind != MOMENT_NONE && window->since.kind != MOMENT_TIME_OF_DAY;

    return !comparable || window->since.time_us < window->until.time_us ||
           fail_with(error, STATUS_USAGE, "--since must be earlier than --until");
}

bool options_parse(struct options *options, int argc, char **argv, struct error *error)
{
    *options = (struct options){
        .live.poll_interval_us = DEFAULT_POLL_INTERVAL_US,
        .file_names = xcalloc((size_t)argc, sizeof(char *)),
        .selector_words =
            xcalloc((size_t)argc * (OPTION_LISTENER - OPTION_COMM + 1), sizeof(char *)),
        .word_count = (size_t)argc,
        .patterns = xcalloc((size_t)argc, sizeof(char *)),
    };
    options->files.items = options->file_names;
    options->live.functions.items = options->patterns;

    if (!take_words(options, argc, argv, error))
        return false;
    if (OPTION_GIVEN(options, HELP) || OPTION_GIVEN(options, VERSION))
        return true;
    settle(options);
    settle_engine(options);
    buffer_string(&options->filters);
    return settle_output(options, error) && conflicts_check(options, error) &&
           check_window(&options->window, error);
}

void options_deinit(struct options *options)
{
    filter_deinit(&options->filter);
    buffer_deinit(&options->filters);
    free(options->pids);
    free(options->file_names);
    free(options->patterns);
    free(options->selector_words);
}
