#include "capture/ptrace/waiter.h"

#include <sched.h>

/* Going to sleep and being woken costs more than most stops do, so the next is polled for first. */
#define POLL_US 50

/*
 * A yield this long gave the CPU to a busy program, which a stop would have preempted had we slept.
 */
#define LOST_SLICE_US US_PER_MS
#define PAUSE_PER_LOSS 20
#define MAX_PAUSE_US US_PER_SECOND

/* Up to this many threads, the kernel's walk costs no more than a syscall. */
#define FEW_THREADS 64

/* How many stops a scan takes in the kernel's order before it gives every thread a turn. */
#define UNFAIR_TURNS 8

/* The time between scans of many threads, which keeps them to about a tenth of all time. */
#define SCAN_GAP_NS_PER_THREAD 600
#define ROUND_GAP_NS_PER_THREAD 4000

#define RECENT_US (20 * US_PER_MS)

void waiter_init(struct waiter *waiter, const struct session *session,
                 const struct task_table *tasks)
{
    cpu_set_t cpus;

    *waiter = (struct waiter){.session = session, .tasks = tasks};
    waiter->polls = sched_getaffinity(0, sizeof cpus, &cpus) != 0 || CPU_COUNT(&cpus) > 1;
}

void waiter_deinit(struct waiter *waiter)
{
    id_list_deinit(&waiter->scratch);
}

static bool has_many_threads(const struct waiter *waiter)
{
    return task_count(waiter->tasks) > FEW_THREADS;
}

/* Takes the place of the thread that has been quiet for longest, if there is no other. */
static void remember(struct waiter *waiter, pid_t tid, int64_t now_us)
{
    size_t place = 0;

    for (size_t i = 0; i < waiter->recent_count; i++) {
        if (waiter->recent[i].tid == tid) {
            waiter->recent[i].stopped_us = now_us;
            return;
        }
        if (waiter->recent[i].stopped_us < waiter->recent[place].stopped_us)
            place = i;
    }
    if (waiter->recent_count < RECENT_THREADS)
        place = waiter->recent_count++;
    waiter->recent[place] = (struct recent_thread){tid, now_us};
}

static bool serve_one(struct waiter *waiter, pid_t tid, int64_t now_us)
{
    struct stop stop;
    enum peek_result result = stop_peek(tid, &stop);

    if (tid == ANY_TRACEE)
        waiter->none_left = result == PEEK_NO_TRACEE;
    if (result != PEEK_STOPPED)
        return false;
    if (has_many_threads(waiter))
        remember(waiter, stop.tid, now_us);
    waiter->serve(waiter->context, &stop);
    return true;
}

static void serve_round(struct waiter *waiter, int64_t now_us)
{
    struct id_list *tids = &waiter->scratch;

    /* A copy, because serving adds and removes tasks. */
    tids->count = 0;
    for (const struct task *task = waiter->tasks->tasks; task; task = task->hh.next)
        id_list_add(tids, task->who.tid);
    for (size_t i = 0; i < tids->count; i++)
        serve_one(waiter, tids->ids[i], now_us);
}

void waiter_serve_all(struct waiter *waiter)
{
    serve_round(waiter, session_now(waiter->session));
}

static bool scan(struct waiter *waiter, int64_t now_us)
{
    int64_t threads = (int64_t)task_count(waiter->tasks);
    size_t turns = 0;

    while (turns < UNFAIR_TURNS && serve_one(waiter, ANY_TRACEE, now_us))
        turns++;
    waiter->scan_owed = turns == UNFAIR_TURNS;
    if (waiter->scan_owed)
        serve_round(waiter, now_us);
    waiter->next_scan_us =
        now_us + threads * (waiter->scan_owed ? ROUND_GAP_NS_PER_THREAD : SCAN_GAP_NS_PER_THREAD) /
                     NS_PER_US;
    return turns > 0;
}

static bool serve_recent(struct waiter *waiter, int64_t now_us)
{
    bool served = false;

    for (size_t i = 0; i < waiter->recent_count;) {
        if (now_us - waiter->recent[i].stopped_us > RECENT_US)
            waiter->recent[i] = waiter->recent[--waiter->recent_count];
        else
            served |= serve_one(waiter, waiter->recent[i++].tid, now_us);
    }
    return served;
}

bool waiter_serve(struct waiter *waiter, int64_t now_us)
{
    bool many = has_many_threads(waiter);
    bool served = many && serve_recent(waiter, now_us);

    if (!many || now_us >= waiter->next_scan_us)
        served |= scan(waiter, now_us);
    if (served)
        waiter->served_us = session_now(waiter->session);
    waiter->has_served_all = served && !many && !waiter->polls && !waiter->scan_owed;
    return served;
}

static void yield(struct waiter *waiter, int64_t now_us)
{
    sched_yield();

    int64_t lost_us = session_now(waiter->session) - now_us;
    if (lost_us > LOST_SLICE_US)
        waiter->next_poll_us = now_us + MIN(lost_us * PAUSE_PER_LOSS, MAX_PAUSE_US);
}

void waiter_wait(struct waiter *waiter, int64_t now_us, int64_t until_us)
{
    waiter->has_served_all = false;
    if (waiter->polls && now_us - waiter->served_us < POLL_US && now_us >= waiter->next_poll_us) {
        yield(waiter, now_us);
        return;
    }

    /*
     * SIGCHLDs merge, so the one that names a thread may stand for others that only a scan finds.
     */
    pid_t tid = session_sleep(waiter->session,
                              waiter->scan_owed ? MIN(until_us, waiter->next_scan_us) : until_us);
    if (tid == 0)
        return;
    waiter->scan_owed = true;
    if (has_many_threads(waiter))
        remember(waiter, tid, session_now(waiter->session));
}
