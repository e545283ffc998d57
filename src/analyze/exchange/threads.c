#include "analyze/exchange/threads.h"

#include "analyze/thresholds.h"

#define THREAD_LIMIT 4096
#define BACKGROUND_PERCENT 25

void process_release(struct threads *threads, struct process *process)
{
    if (--process->users > 0)
        return;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): every process is in the table. */
    HASH_DEL(threads->processes, process);
    free(process);
}

static struct thread **slot_of(struct threads *threads, const struct thread *thread)
{
    return &threads->recent[(uint64_t)thread->key.id % THREAD_SLOTS];
}

/* NOLINTBEGIN(clang-analyzer-core.NullDereference): the table holds what the list does. */
static void forget(struct threads *threads, struct thread *thread)
{
    *slot_of(threads, thread) = NULL;
    HASH_DEL(threads->by_key, thread);
    DL_DELETE(threads->by_use, thread);
    process_release(threads, thread->process);
    free(thread);
}

static void mark_used(struct threads *threads, struct thread *thread)
{
    *slot_of(threads, thread) = thread;
    if (!thread->next)
        return;
    DL_DELETE(threads->by_use, thread);
    DL_APPEND(threads->by_use, thread);
}
/* NOLINTEND(clang-analyzer-core.NullDereference) */

void threads_deinit(struct threads *threads)
{
    while (threads->by_use)
        forget(threads, threads->by_use);
}

struct thread *threads_search(const struct threads *threads, int64_t run, int64_t tid)
{
    struct task_key key = {run, tid};
    struct thread *thread = NULL;

    HASH_FIND(hh, threads->by_key, &key, sizeof(key), thread);
    return thread;
}

static struct process *take_process(struct threads *threads, struct task_key key)
{
    struct process *process = NULL;

    HASH_FIND(hh, threads->processes, &key, sizeof(key), process);
    if (!process) {
        process = xcalloc(1, sizeof(*process));
        process->key = key;
        HASH_ADD(hh, threads->processes, key, sizeof(key), process);
    }
    return process_retain(process);
}

static NEVER_INLINE struct thread *begin_thread(struct threads *threads, const struct event *event,
                                                int64_t since_us)
{
    struct thread *thread = threads_search(threads, event->run, event->tid);

    if (thread || HASH_COUNT(threads->by_key) >= THREAD_LIMIT)
        forget(threads, thread ? thread : threads->by_use);

    thread = xcalloc(1, sizeof(*thread));
    thread->key = (struct task_key){event->run, event->tid};
    thread->process = take_process(threads, (struct task_key){event->run, event->pid});
    thread->history.latest_us = since_us;
    if (event->comm && strlen(event->comm) < sizeof(thread->comm))
        stpcpy(thread->comm, event->comm);
    HASH_ADD(hh, threads->by_key, key, sizeof(thread->key), thread);
    DL_APPEND(threads->by_use, thread);
    return thread;
}

struct thread *threads_get(struct threads *threads, const struct event *event, int64_t since_us)
{
    struct thread *thread = threads_find(threads, event->run, event->tid);

    if (!thread || thread->process->key.id != event->pid)
        return begin_thread(threads, event, since_us);
    mark_used(threads, thread);
    return thread;
}

static void note_silence(struct process *process, const struct event *call, int64_t busy_us)
{
    struct period period = {process->latest_call_us, amount(call->ts_us)};

    if (period.to_us - period.from_us >= STALL_US && period.from_us != 0)
        process->silences[process->next_silence++ % RECENT_SILENCES] = (struct silence){
            .period = period,
            .cpu_us = amount(call->cpu_us),
            .runq_us = amount(call->runq_us),
            .was_idle = busy_us * 2 < period_us(period),
        };
    keep_highest(&process->latest_call_us, call->ts_us);
}

void thread_add_call(struct thread *thread, const struct event *call, int64_t waited_us)
{
    int64_t now_us = amount(call->ts_us);
    int64_t gap_us = amount(now_us - thread->history.latest_us);
    /* A wait for a socket also holds the wait for a CPU that follows it. */
    int64_t busy_us = MAX(gap_us - waited_us, MIN(amount(call->runq_us), gap_us));

    history_add(&thread->history, now_us, (struct usage){1, busy_us, call->cpu_us, call->runq_us});
    note_silence(thread->process, call, busy_us);
}

bool thread_works_in_background(const struct thread *thread)
{
    return thread->sent_idly > 0 &&
           reaches_percent(thread->sent_idly, BACKGROUND_PERCENT, thread->sent);
}
