#include "cli/conflicts.h"

#include "capture/engines.h"

/* What else can be true of a command line, numbered on from the options. */
enum fact {
    FACT_COMMAND = OPTION_COUNT,

    FACT_GETFD,
    FACT_CSV,
    FACT_RTT,
    FACT_HTML,
    FACT_BY_FILE,
    FACT_BY_HOST,
    FACT_ON_SLOWER,
    FACT_ON_SIGNAL,
    FACT_END,
};

_Static_assert(FACT_END <= sizeof(option_set) * 8, "option_set is too small");

static const char *const fact_names[FACT_END] = {
    [FACT_COMMAND] = "a command",
    [FACT_GETFD] = "--query=getfd",
    [FACT_CSV] = "CSV output",
    [FACT_RTT] = "--format=rtt",
    [FACT_HTML] = "HTML output",
    [FACT_BY_FILE] = "--by file",
    [FACT_BY_HOST] = "--by host",
    [FACT_ON_SLOWER] = "--trigger slower",
    [FACT_ON_SIGNAL] = "--trigger SIGUSR1",
};

#define O(id) OPTION_BIT(OPTION_##id)
#define F(id) OPTION_BIT(FACT_##id)

#define ATTACHING (O(ATTACH) | O(COMM) | O(CGROUP) | O(CONTAINER) | O(LISTENER) | O(ALL))
#define LINE_OPTIONS (O(FAILED_ONLY) | O(SLOWER) | O(STRING_LIMIT) | O(VERBOSE) | O(FLOW))
#define REPORT_OPTIONS (O(INTERVAL) | O(BY_LADDR) | O(BY_RADDR) | O(BY) | O(HIST))
#define RECORDING_OPTIONS                                                                \
    (O(FOLLOW) | O(REQUESTS) | O(TLS) | O(STACK) | O(FUNC) | O(RESOLVER) | O(DNS_PORT) | \
     O(ENGINE) | O(SECCOMP) | O(QUERY) | O(POLL_INTERVAL))

/* None of `these` can go with any of `those`. */
static const struct conflict {
    option_set these;
    option_set those;
    const char *reason;
} conflicts[] = {
    {O(COMPARE), O(ATTACH) | O(DURATION) | RECORDING_OPTIONS | VIEW_OPTIONS | O(ROTATE),
     "it reads two saved traces"},
    {O(COMPARE), LINE_OPTIONS | REPORT_OPTIONS | O(NO_SUMMARY) | O(MILLISECONDS),
     "it writes no lines and no histograms"},
    {O(COMPARE), F(CSV) | F(RTT), "a comparison is text, JSON or HTML"},
    {ATTACHING, F(COMMAND), "attach or run, not both"},
    {O(ALL), ATTACHING & ~O(ALL), "it takes in every process already"},
    {O(READ), ATTACHING | F(COMMAND), "read a saved trace or make a new one"},
    {O(DURATION), O(READ), "use --until to read part of a trace"},
    {RECORDING_OPTIONS, O(READ), "a saved trace holds only what was recorded"},
    {O(IPV4), O(IPV6), "leave both out to see both"},
    {O(SUMMARY_ONLY), O(NO_SUMMARY), "nothing would be left"},
    {LINE_OPTIONS, O(SUMMARY_ONLY) | F(HTML), "it changes only the lines, and there are none"},
    {LINE_OPTIONS | O(SUMMARY_ONLY), F(RTT), "that format holds every RTT sample and nothing else"},
    {REPORT_OPTIONS, O(NO_SUMMARY), "it changes only the report"},
    {O(NO_SUMMARY), F(HTML), "the page is the report"},
    {O(INTERVAL), F(HTML), "the page has its own view over time"},
    {O(HIST) | O(MILLISECONDS), F(HTML), "the page chooses its own units and layout"},
    {O(HIST) | O(MILLISECONDS), F(CSV), "CSV has no buckets, and its times are microseconds"},
    {O(APPEND), F(HTML), "a page must be a whole file"},
    {O(STACK), F(CSV), "CSV has no place for stacks; use text or JSON"},
    {O(FLIGHT) | O(ROTATE), O(READ), "use --since and --until to cut a saved trace"},
    {O(TOP), O(READ), "it shows a run as it goes; -i shows a saved one over time"},
    {O(ROTATE), O(SUMMARY_ONLY) | F(HTML), "it cuts between lines, and there are none"},
    {F(ON_SIGNAL), F(COMMAND), "that signal is passed on to the command; attach with -p"},
    {O(SECCOMP), ATTACHING, "a filter can only be put on a command that tcptrace starts"},
};

/* Each of `these` needs an engine with the ability. Without a reason, one that has it is named. */
static const struct engine_need {
    option_set these;
    enum ability ability;
    const char *reason;
} engine_needs[] = {
    {O(STACK), ABILITY_STACKS, NULL},
    {O(FUNC) | O(FLOW), ABILITY_FUNCTIONS, NULL},
    {O(SECCOMP), ABILITY_SECCOMP, NULL},
    {ATTACHING, ABILITY_ATTACH, "a library can only be put in a command that tcptrace starts"},
    {O(ALL), ABILITY_ALL, "that would stop every process at every call; use bpf or poll"},
    {O(QUERY), ABILITY_QUERY, "that engine reads TCP state as each call returns"},
    {F(GETFD), ABILITY_BORROW, "that engine reads TCP state by sock_diag alone"},
    {O(TRACE) | O(REQUESTS) | O(TLS) | O(STRING_LIMIT) | O(FAILED_ONLY) | O(SLOWER) | O(RESOLVER) |
         O(DNS_PORT) | F(BY_HOST) | F(ON_SLOWER),
     ABILITY_CALLS, "that engine samples sockets, and sees no calls or lookups"},
    {O(RESOLVER), ABILITY_RESOLVER, NULL},
};

/* Each of `these` needs one of `those`. */
static const struct conflict needs[] = {
    {O(SINCE) | O(UNTIL), O(READ), "-r, as it slices a saved trace; -d limits a live one"},
    {F(BY_FILE), O(READ), "-r, as it compares saved traces"},
    {O(APPEND) | O(ROTATE), O(OUTPUT), "-o FILE"},
    {O(TRIGGER), O(FLIGHT), "--flight DIR"},
    {O(SECCOMP), O(FOLLOW), "-f, as every child inherits the filter and must be traced"},
    {O(FLOW), O(FUNC) | O(RESOLVER) | O(READ), "functions to show: add --func GLOB"},
};

static option_set gather_facts(const struct options *options)
{
    const bool holds[FACT_END] = {
        [FACT_COMMAND] = options->live.command != NULL,
        [FACT_GETFD] = options->live.query == QUERY_GETFD,
        [FACT_CSV] = options->format == FORMAT_CSV,
        [FACT_RTT] = options->format == FORMAT_RTT,
        [FACT_HTML] = options->format == FORMAT_HTML,
        [FACT_BY_FILE] = options->report.by == GROUP_FILE,
        [FACT_BY_HOST] = options->report.by == GROUP_HOST,
        [FACT_ON_SLOWER] = options->watch.triggers.slower,
        [FACT_ON_SIGNAL] = options->watch.on_signal,
    };
    option_set facts = options->given;

    for (unsigned fact = OPTION_COUNT; fact < FACT_END; fact++)
        facts |= holds[fact] ? OPTION_BIT(fact) : 0;
    return facts;
}

static void add_first_name(struct buffer *out, option_set set)
{
    int id = 0;

    while (!(set & OPTION_BIT(id)))
        id++;
    if (id < OPTION_COUNT)
        option_add_name(out, (enum option_id)id);
    else
        buffer_add_string(out, fact_names[id]);
}

/* Returns whether the engine lacks anything that the options need. */
static bool explain_engine(struct buffer *out, option_set facts, const struct engine *engine)
{
    for (size_t i = 0; i < COUNT_OF(engine_needs); i++) {
        const struct engine_need *rule = &engine_needs[i];
        if (!(facts & rule->these) || (engine->abilities & rule->ability))
            continue;
        add_first_name(out, facts & rule->these);
        buffer_printf(out, " cannot be used with --engine=%s: ", engine->name);
        if (rule->reason)
            buffer_add_string(out, rule->reason);
        else
            buffer_printf(out, "it needs the %s engine", engine_able_to(rule->ability)->name);
        return true;
    }
    if ((facts & O(POLL_INTERVAL)) && !(engine->abilities & ABILITY_POLL))
        buffer_printf(out, "--poll-interval needs --engine=%s", engine_able_to(ABILITY_POLL)->name);
    return out->length > 0;
}

static void explain(struct buffer *out, option_set facts, const struct engine *engine)
{
    for (const struct conflict *rule = conflicts; rule < conflicts + COUNT_OF(conflicts); rule++) {
        if ((facts & rule->these) && (facts & rule->those)) {
            add_first_name(out, facts & rule->these);
            buffer_add_string(out, " cannot be used with ");
            add_first_name(out, facts & rule->those);
            buffer_printf(out, ": %s", rule->reason);
            return;
        }
    }
    if (explain_engine(out, facts, engine))
        return;
    for (const struct conflict *rule = needs; rule < needs + COUNT_OF(needs); rule++) {
        if ((facts & rule->these) && !(facts & rule->those)) {
            add_first_name(out, facts & rule->these);
            buffer_printf(out, " needs %s", rule->reason);
            return;
        }
    }
    if ((facts & (O(MILLISECONDS) | O(NO_SUMMARY) | F(RTT))) == (O(MILLISECONDS) | O(NO_SUMMARY)))
        buffer_add_string(out, "-m cannot be used with --no-summary: it changes only the report");
    else if (!(facts & (ATTACHING | O(READ) | F(COMMAND))))
        buffer_add_string(out, "nothing to trace: give a command, -p PID or -r FILE (see --help)");
}

/* Fails with the message, unless it is empty, and frees it. */
static bool refuse(struct buffer *message, struct error *error)
{
    if (message->length == 0)
        return true;
    fail_with(error, STATUS_USAGE, "%s", buffer_string(message));
    buffer_deinit(message);
    return false;
}

bool conflicts_allow_engine(const struct options *options, size_t engine, struct error *reason)
{
    struct buffer message = {0};

    explain_engine(&message, gather_facts(options), engines[engine]);
    return refuse(&message, reason);
}

bool conflicts_check(const struct options *options, struct error *error)
{
    struct buffer message = {0};

    explain(&message, gather_facts(options), engines[options->live.engine]);
    if (message.length == 0 && OPTION_GIVEN(options, COMPARE) && options->files.count != 2)
        buffer_add_string(&message, "--compare needs two saved traces: BEFORE AFTER");
    return refuse(&message, error);
}

bool conflicts_check_rtt_log(const struct options *options, const char *name, struct error *error)
{
    option_set facts = gather_facts(options);
    option_set needy = O(TRACE) | O(LPORT) | O(RPORT) | O(LADDR) | O(RADDR) | O(IPV4) | O(IPV6) |
                       O(SINCE) | O(UNTIL) | O(INTERVAL) | O(BY_LADDR) | O(BY_RADDR) |
                       O(FAILED_ONLY) | O(SLOWER) | O(STRING_LIMIT) |
                       (facts & F(BY_FILE) ? 0 : O(BY));
    struct buffer message = {0};

    /* In text, its values have no lines. */
    if (options->format == FORMAT_TEXT)
        needy |= O(NO_SUMMARY);
    if (facts & needy) {
        add_first_name(&message, facts & needy);
        buffer_printf(&message,
                      " cannot be used with %s: an RTT log has no times, sockets or calls", name);
    }
    return refuse(&message, error);
}
